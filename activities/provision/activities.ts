import { setTimeout as sleep } from 'node:timers/promises';
import { HostLostError, messageOf, PermanentError } from '../../core/errors.js';
import { type Hold, holdSchema } from '../../core/formats/campaign.js';
import type { LaneRef } from '../../core/pipeline/refs.js';
import { readSecret, secretNames } from '../../core/secrets.js';
import { controlKeys, stopRequest } from '../../store/control.js';
import { readJson, sha256, toJson } from '../../store/documents.js';
import { assertCurrent, type Dependencies, deploymentOf, laneOf, openRun, type Run } from '../run.js';
import { tenancyOf } from '../step.js';
import { firstInTheWay, hostSpecOf, type OriginLock, originLocks } from '../supervise/locks.js';
import { showProgress } from '../supervise/progress.js';
import { repeat } from '../supervise/repeat.js';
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

const holdKey = ({ epoch, lane }: LaneRef, turn: number): string =>
  controlKeys.hold(`${epoch}-${sha256(lane).slice(0, 8)}-${turn}`);

async function extendHold({ control }: Run, key: string): Promise<void> {
  const hold = await readJson(control, key, holdSchema);
  if (hold) await control.put(key, toJson({ ...hold, untilMs: Date.now() } satisfies Hold));
}

async function take(
  run: Run,
  lane: LaneRef,
  locks: OriginLock[],
  signal: AbortSignal,
): Promise<Machine | string | undefined> {
  const waitingFor = await firstInTheWay(locks);
  if (waitingFor) return waitingFor;
  const spec = hostSpecOf(run, lane);
  const taken = spec && (await takeHost(spec, tenancyOf(run, lane.lane), signal));
  return taken && (taken.held ? taken.machine : taken.waitingFor);
}

export function provisionActivities({ store, worker, queueOf, signal }: Dependencies): ProvisionActivities {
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
      for (let shown: string | undefined; !(await stopRequest(run.control, run.epoch)); ) {
        await assertCurrent(run);
        const fromMs = Date.now();
        const taken = await take(run, lane, locksOf(run, lane), signal()).catch((error: unknown) => {
          if (!(error instanceof PermanentError) || Date.now() > giveUpAtMs) throw error;
          return `the host to come back (${error.message})`;
        });
        if (typeof taken !== 'string') {
          const { hourlyCost } = hostSpecOf(run, lane) ?? {};
          const hold: Hold = { formatVersion: 1, host: lane.lane, fromMs, untilMs: Date.now(), hourlyCost };
          if (taken) await run.control.putIfAbsent(holdKey(lane, turn), toJson(hold));
          return { turn, machine: taken };
        }
        if (taken !== shown) showProgress(run, lane.lane, { stage: 'waiting', detail: `for ${taken}` });
        shown = taken;
        await sleep(ASK_AGAIN_MS, undefined, { signal: signal() });
      }
      return undefined;
    },

    async holdHost(lane, { turn, machine }) {
      const run = await openRun(store, lane);
      const billed = Boolean(hostSpecOf(run, lane)?.hourlyCost);
      const stopMeter = repeat(1000, async () => billed && extendHold(run, holdKey(lane, turn)));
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
      const spec = hostSpecOf(run, lane);
      showProgress(run, lane.lane, { stage: 'release', deployment: undefined, scenario: undefined });
      try {
        if (spec) await releaseHost(spec, tenancyOf(run, lane.lane));
      } catch (error) {
        const wasHeld = await run.control.get(holdKey(lane, turn));
        if (!wasHeld && spec?.provider === 'ssh') throw error;
        const event = `Could not release ${lane.lane}, so check with "seatrial gc": ${messageOf(error)}`;
        await showProgress(run, lane.lane, { event });
        throw wasHeld ? new Error(messageOf(error)) : error;
      } finally {
        await Promise.all(locksOf(run, lane).map((lock) => lock.release()));
      }
      await extendHold(run, holdKey(lane, turn));
      await showProgress(run, lane.lane, { stage: 'done' });
    },
  };
}
