import {
  ActivityCancellationType,
  type ActivityOptions,
  proxyActivities,
  proxyLocalActivities,
  type RetryPolicy,
} from '@temporalio/workflow';
import type { Activities } from '../activities/index.js';
import type { LaneRef } from '../core/pipeline/refs.js';

/** Outlasts about an hour of a store or a link being down. */
const patiently: RetryPolicy = { initialInterval: '1s', maximumInterval: '5s', maximumAttempts: 720 };

const base = {
  // Activities bound their own work. What Temporal must notice is a worker that has gone silent.
  startToCloseTimeout: '365 days',
  heartbeatTimeout: '10s',
  // The default would begin tear-down while load still runs.
  cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
  retry: patiently,
} satisfies ActivityOptions;

const onWorker = ({ queue }: LaneRef, waitFor: ActivityOptions['scheduleToStartTimeout']): ActivityOptions =>
  queue ? { ...base, taskQueue: queue, scheduleToStartTimeout: waitFor } : base;

export const anywhere: Activities = proxyActivities<Activities>(base);

/** A few reads of the store, made without a round trip through Temporal. */
export const inline: Activities = proxyLocalActivities<Activities>({ startToCloseTimeout: '10m', retry: patiently });

/** Work on a lane's host. Its worker may be away for an hour. */
export const onLane = (lane: LaneRef): Activities => proxyActivities<Activities>(onWorker(lane, '1h'));

/** Finds out quickly whether the lane's worker is there at all. */
export const firstContact = (lane: LaneRef): Activities => proxyActivities<Activities>(onWorker(lane, '15s'));

/** Load. The workflow retries it, since the server must first be checked and warmed again. */
export const once = (lane: LaneRef, waitFor: '1m' | '1h'): Activities =>
  proxyActivities<Activities>({ ...onWorker(lane, waitFor), retry: { maximumAttempts: 1 } });

/** Clean-up gives up within minutes: leases end whatever it could not reach. */
export const cleanUp = (lane: LaneRef, maximumAttempts: number): Activities =>
  proxyActivities<Activities>({ ...onWorker(lane, '1m'), retry: { ...patiently, maximumAttempts } });

/** Runs beside other work for days, through any number of worker restarts, and is simply dropped at the end. */
export const guard = (lane?: LaneRef): Activities =>
  proxyActivities<Activities>({
    ...(lane ? onWorker(lane, '1h') : base),
    cancellationType: ActivityCancellationType.TRY_CANCEL,
    retry: { initialInterval: '1s', backoffCoefficient: 1, maximumAttempts: 100_000 },
  });
