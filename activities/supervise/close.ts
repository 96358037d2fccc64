import type { Ending } from '../../core/formats/campaign.js';
import { endingSchema } from '../../core/formats/campaign.js';
import type { Closing } from '../../core/formats/control.js';
import type { Summary } from '../../core/formats/summary.js';
import { controlKeys, stopRequest } from '../../store/control.js';
import { requireJson, toJson } from '../../store/documents.js';
import { keys } from '../../store/layout.js';
import type { Store } from '../../store/store.js';
import type { Run } from '../run.js';
import { releaseAbandoned } from './locks.js';

/** Holds grow in the control folder, where a late write cannot spoil a finished package. */
export async function publishHolds(control: Store, pkg: Store): Promise<void> {
  for (const { key } of await control.list(controlKeys.holds)) {
    const hold = await control.get(key);
    if (hold) await pkg.put(keys.holds + key.slice(controlKeys.holds.length), hold);
  }
}

/** Ends an epoch: says how, builds the report, and only then tells watchers that it is over. */
export async function closeEpoch(run: Run, end: Pick<Ending, 'reason' | 'message'>): Promise<Summary> {
  const { pkg, control, epoch } = run;
  for (let earlier = 1; earlier < epoch; earlier++) await releaseAbandoned({ ...run, epoch: earlier });
  const reason = end.reason === 'finished' ? ((await stopRequest(control, epoch)) ?? end.reason) : end.reason;
  const ending: Ending = { formatVersion: 1, epoch, ...end, reason, endedAt: new Date().toISOString() };
  // Once the ending is there the package's sources stay as they are, so a second try writes the same report.
  if (!(await pkg.get(keys.ending(epoch)))) await publishHolds(control, pkg);
  await pkg.putIfAbsent(keys.ending(epoch), toJson(ending));
  const { buildReport } = await import('../report/build.js');
  const summary = await buildReport(pkg);
  const { status, verdict } = summary;
  const paused =
    (await requireJson(pkg, keys.ending(epoch), endingSchema)).reason === 'paused' && status !== 'complete';
  const closing: Closing = { formatVersion: 1, status, verdict, paused, atMs: Date.now() };
  await control.put(controlKeys.closing(epoch), toJson(closing));
  return summary;
}
