import { messageOf } from '../../core/errors.js';
import { controlKeys } from '../../store/control.js';
import { outlivesMs, releaseHost } from '../provision/tenancy.js';
import type { Run } from '../run.js';
import { tenancyOf } from '../step.js';
import { closeHold, unreleasedHolds } from './holds.js';
import { hostSpecOf, originLocks } from './locks.js';

/**
 * Releases what an epoch still holds, as far as this machine can reach it, and says what it could not.
 * An epoch that was cut short may also hold what it had no time to record.
 */
export async function releaseAbandoned(run: Run, { cutShort }: { cutShort: boolean }): Promise<string[]> {
  const unrecorded = cutShort && !(await run.control.get(controlKeys.closing(run.epoch)));
  const failures = run.lanes.map(async ({ name }) => {
    if (unrecorded) await Promise.allSettled(originLocks(run, name, true).map((lock) => lock.release()));
    const spec = hostSpecOf(run, { lane: name });
    const holds = spec ? await unreleasedHolds(run, name) : [];
    if (!spec || (!unrecorded && holds.length === 0)) return [];
    try {
      await releaseHost(spec, tenancyOf(run, name));
    } catch (error) {
      return holds.length > 0 ? [`Could not release ${name}, so run "seatrial gc": ${messageOf(error)}`] : [];
    }
    for (const key of holds) await closeHold(run, key, outlivesMs(spec));
    return [];
  });
  return (await Promise.all(failures)).flat();
}
