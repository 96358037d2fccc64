import { join } from 'node:path';
import { InputError } from '../core/errors.js';
import { homeDir } from '../infra/paths.js';
import { folderStore } from './folder.js';
import { isCampaignId } from './ids.js';
import { keys, packageOf } from './layout.js';
import { type Store, within } from './store.js';

/** A folder or `s3://bucket/prefix`; by default `SEATRIAL_STORE`, or else a folder in the home. */
export async function openStore(location: string | undefined = process.env.SEATRIAL_STORE): Promise<Store> {
  if (!location) return folderStore(join(homeDir(), 'store'));
  if (!location.includes('://')) return folderStore(location);
  const [, bucket, prefix] = /^s3:\/\/([^/]+)\/*(.*?)\/*$/i.exec(location) ?? [];
  if (!bucket) throw new InputError('SEATRIAL_STORE must be a folder or s3://BUCKET/PREFIX.');
  const { s3Store } = await import('./s3.js');
  return within(s3Store(bucket), prefix ? `${prefix}/` : '');
}

export const unknownCampaign = (store: Store, id: string): InputError =>
  new InputError(`There is no campaign ${JSON.stringify(id)} in ${store.locate('')}. "seatrial list" shows them all.`);

/** A stored campaign's package by its id, or a package in a folder. Write `./NAME` for a folder named like an id. */
export async function openPackage(idOrDir: string, store?: Store): Promise<Store> {
  const stored = isCampaignId(idOrDir) ? (store ?? (await openStore())) : undefined;
  if (stored && (await packageOf(stored, idOrDir).get(keys.campaign))) return packageOf(stored, idOrDir);
  const folder = folderStore(idOrDir);
  if ((await folder.get(keys.campaign)) || (await folder.get(keys.summary))) return folder;
  if (stored) throw unknownCampaign(stored, idOrDir);
  throw new InputError(`${idOrDir} is not a report package: it holds no ${keys.summary}.`);
}
