import { randomUUID } from 'node:crypto';
import { createReadStream, createWriteStream, existsSync } from 'node:fs';
import { mkdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { InputFile } from '../../core/grid/scenario.js';
import { ScenarioError } from '../../core/pipeline/errors.js';
import { homeDir } from '../../infra/paths.js';
import { hashStream } from '../../store/documents.js';
import { inputKey } from '../../store/layout.js';
import type { Store } from '../../store/store.js';

async function fetchInput(store: Store, file: InputFile, path: string): Promise<void> {
  const draft = `${path}.${randomUUID()}`;
  const stream = await store.stream(inputKey(file.sha256));
  try {
    if (stream) await pipeline(stream, createWriteStream(draft));
    if (!stream || (await hashStream(createReadStream(draft))).sha256 !== file.sha256) {
      const place = store.locate(inputKey(file.sha256));
      throw new ScenarioError(`The stored copy of ${file.name} is missing or altered. Copy it to ${place} and resume.`);
    }
    await rename(draft, path);
  } finally {
    await rm(draft, { force: true });
  }
}

/** Copies a scenario's input files from the store to this machine, once. Returns their paths by hash. */
export async function localInputs(store: Store, files: InputFile[]): Promise<Record<string, string>> {
  const folder = join(homeDir(), 'inputs');
  const paths: Record<string, string> = {};
  for (const file of files) {
    const path = join(folder, file.sha256);
    await mkdir(folder, { recursive: true });
    if (!existsSync(path)) await fetchInput(store, file, path);
    paths[file.sha256] = path;
  }
  return paths;
}
