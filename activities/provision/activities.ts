import { setTimeout as sleep } from 'node:timers/promises';
import { HostLostError, messageOf, PermanentError } from '../../core/errors.js';
import { type HostSpec, isRented } from '../../core/grid/host.js';
import type { LaneRef } from '../../core/pipeline/refs.js';
import { readSecret, secretNames } from '../../core/secrets.js';
import { stopRequest } from '../../store/control.js';
import { assertCurrent, type Dependencies, deploymentOf, laneOf, openRun, type Run } from '../run.js';
import { tenancyOf } from '../step.js';
import { closeHold, holdKey, meterHold, openHold } from '../supervise/holds.js';
import { firstInTheWay, hostSpecOf, type OriginLock, originLocks } from '../supervise/locks.js';
import { showProgress } from '../supervise/progress.js';
import { withPulse } from '../supervise/pulse.js';
import { leaseMs, type Machine, releaseHost, renewHost, takeHost } from './tenancy.js';

const ASK_AGAIN_MS = 1000;

/** How long a host that was lost in mid-campaign may take to come back. */
const RETURN_LIMIT_MS = 30 * 60_000;

/** One holding of a lane's host and URLs. */
export interface Tenure {
  turn: number;
  machine?: Machine;
}

export interface ProvisionActivities {
  /** Fails unless this worker sees the campaign's store and has the lane's secrets. */
  checkWorker(lane: LaneRef): Promise<void>;
  /** Waits its turn. Undefined when the campaign was paused meanwhile. */
  provisionHost(lane: LaneRef, options: { turn: number; afterLoss: boolean }): Promise<Tenure | undefined>;
  /** Renews the leases until it is cancelled or they are lost. */
  holdHost(lane: LaneRef, tenure: Tenure): Promise<never>;
  releaseHost(lane: LaneRef, turn: number): Promise<void>;
}

/** One ask for the lane's locks and host. A rental's hold begins before it, since `acquire` may take an hour. */
async function take(
  run: Run,
  lane: LaneRef,
  turn: number,
  locks: OriginLock[],
  signal: AbortSignal,
): Promise<Tenure | string> {
  const waitingFor = await firstInTheWay(locks);
  const spec = hostSpecOf(run, lane);
  if (waitingFor || !spec) return waitingFor ?? { turn };
  const key = holdKey(run, lane.lane, turn);
  if (spec.provider === 'command') await openHold(run, key, lane.lane, spec);
  const taken = await takeHost(spec, tenancyOf(run, lane.lane), signal).finally(meterHold(run, key, spec));
  if (!taken.held && !taken.billed) await run.control.delete(key);
  if (!taken.held) return taken.waitingFor;
  await openHold(run, key, lane.lane, spec);
  return { turn, machine: taken.machine };
}

/** Asking a scheduler or a cloud is dear, and a wait for one can be long. */
const pauseMs = (spec: HostSpec | undefined, asks: number): number =>
  spec && isRented(spec) ? Math.min(ASK_AGAIN_MS * asks, 15_000, leaseMs() / 3) : ASK_AGAIN_MS;

async function release(run: Run, lane: LaneRef, turn: number, tries: number): Promise<void> {
  const spec = hostSpecOf(run, lane);
  if (!spec) return;
  const key = holdKey(run, lane.lane, turn);
  try {
    await releaseHost(spec, tenancyOf(run, lane.lane));
  } catch (error) {
    // What we have on a standing machine ends with its lease. The end of the campaign asks once more, and reports.
    const worthAnother = (await run.control.get(key)) && (isRented(spec) || tries < 4);
    throw worthAnother ? new Error(messageOf(error)) : new PermanentError(messageOf(error));
  }
  await closeHold(run, key);
}

export function provisionActivities({ store, worker, queueOf, signal, attempt }: Dependencies): ProvisionActivities {
  const locksOf = (run: Run, lane: LaneRef): OriginLock[] =>
    originLocks(run, lane.lane, !queueOf || Boolean(lane.queue));

  return {
    async checkWorker(lane) {
      const run = await openRun(store, lane);
      const ids = new Set(laneOf(run, lane).slots.map(({ deployment }) => deployment));
      try {
        for (const id of ids) for (const name of secretNames(deploymentOf(run, id))) readSecret(name, process.env);
      } catch (error) {
        throw new PermanentError(`On worker ${worker}: ${messageOf(error)}`);
      }
    },

    async provisionHost(lane, { turn, afterLoss }) {
      const run = await openRun(store, lane);
      const giveUpAtMs = afterLoss ? Date.now() + RETURN_LIMIT_MS : 0;
      showProgress(run, lane.lane, {
        stage: 'provision',
        event: afterLoss ? `Host ${lane.lane} was lost.` : undefined,
      });
      for (let asks = 1, shown = ''; !(await stopRequest(run.control, run.epoch)); asks++) {
        await assertCurrent(run);
        const taken = await take(run, lane, turn, locksOf(run, lane), signal()).catch((error: unknown) => {
          if (!(error instanceof PermanentError) || Date.now() > giveUpAtMs) throw error;
          return `the host to come back (${error.message})`;
        });
        if (typeof taken !== 'string') return taken;
        if (taken !== shown) showProgress(run, lane.lane, { stage: 'waiting', detail: `for ${taken}` });
        shown = taken;
        await sleep(pauseMs(hostSpecOf(run, lane), asks), undefined, { signal: signal() });
      }
      return undefined;
    },

    async holdHost(lane, { turn, machine }) {
      const run = await openRun(store, lane);
      const stopMeter = meterHold(run, holdKey(run, lane.lane, turn), hostSpecOf(run, lane));
      try {
        for (let renewedMs = Date.now(); ; ) {
          const renewals = locksOf(run, lane).map((lock) => lock.renew());
          if (machine) renewals.push(renewHost(machine, tenancyOf(run, lane.lane)));
          try {
            await Promise.all(renewals);
            renewedMs = Date.now();
          } catch (error) {
            if (error instanceof HostLostError) throw error;
            if (Date.now() - renewedMs > leaseMs()) throw new HostLostError(messageOf(error));
          }
          await sleep(Math.min(5000, leaseMs() / 5), undefined, { signal: signal() });
        }
      } finally {
        await stopMeter();
      }
    },

    async releaseHost(lane, turn) {
      const run = await openRun(store, lane);
      showProgress(run, lane.lane, { stage: 'release', deployment: undefined, scenario: undefined });
      await Promise.all(locksOf(run, lane).map((lock) => lock.release()));
      await withPulse(run, () => release(run, lane, turn, attempt()));
      await showProgress(run, lane.lane, { stage: 'done' });
    },
  };
}
