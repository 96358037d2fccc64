import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import type { Sample } from '../core/formats/sample.js';
import type { FileRef } from '../core/formats/trial.js';
import { sha256 } from './documents.js';
import type { Store } from './store.js';

/** Stores samples as `STEM-HASH.jsonl.gz`, so that a second collection never overwrites what a trial names. */
export async function storeSamples(pkg: Store, stem: string, samples: Sample[]): Promise<FileRef[]> {
  if (samples.length === 0) return [];
  const content = await promisify(gzip)(samples.map((sample) => `${JSON.stringify(sample)}\n`).join(''));
  const hash = sha256(content);
  const path = `${stem}-${hash.slice(0, 8)}.jsonl.gz`;
  await pkg.put(path, content);
  return [{ path, sha256: hash, bytes: content.length }];
}
