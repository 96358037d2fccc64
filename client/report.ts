import { buildReport } from '../activities/report/build.js';
import { publishHolds } from '../activities/supervise/holds.js';
import type { Summary } from '../core/formats/summary.js';
import { controlOf, keys, packageOf } from '../store/layout.js';
import type { Store } from '../store/store.js';
import { campaignStatus } from './status.js';

/** Builds a campaign's package again from what is stored, also while it runs. */
export async function rebuildReport(store: Store, id: string): Promise<Summary> {
  const { epoch } = await campaignStatus(store, id);
  const pkg = packageOf(store, id);
  const hasEnded = async (): Promise<boolean> => epoch === undefined || Boolean(await pkg.get(keys.ending(epoch)));
  if (await hasEnded()) return buildReport(pkg);
  await publishHolds(controlOf(store, id), pkg);
  const summary = await buildReport(pkg);
  // If it ended meanwhile, this report may have been written over the final one.
  return (await hasEnded()) ? buildReport(pkg) : summary;
}
