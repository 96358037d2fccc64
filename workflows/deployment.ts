import { ActivityFailure, ApplicationFailure, continueAsNew, sleep, uuid4, workflowInfo } from '@temporalio/workflow';
import type { Tenure } from '../activities/provision/activities.js';
import type { Step } from '../activities/step.js';
import type { LaneRef, NextTrial } from '../core/pipeline/refs.js';
import { cleanUp, inline, once, onLane } from './activities.js';
import { type Trouble, troubleOf } from './failures.js';
import { allOrNone, tidy } from './scopes.js';

/** Tries at one trial: when it kills the server, and when a worker, the store or a link fails under it. */
const MOST_SERVER_LOSSES = 3;
const MOST_INTERRUPTIONS = 20;
const MOST_EVENTS = 2000;

interface Server {
  /** Named before it is launched, so that a launch that fails half way is stopped too. */
  launch?: string;
  ready?: boolean;
  /** Set while the server is warm and this workflow alone may load it. */
  session?: string;
  restart: boolean;
}

/**
 * launch server → warm up → each trial: run → collect telemetry → stop server.
 * Returns where the lane's next deployment begins, if one is left.
 */
export async function deployment(
  lane: LaneRef,
  tenure: Tenure,
  first: NextTrial,
  server: Server,
): Promise<number | undefined> {
  let next: NextTrial | undefined = first;
  let last = first;
  const isOurs = (trial?: NextTrial): trial is NextTrial => trial?.deployment === first.deployment;
  try {
    while (isOurs(next) && workflowInfo().historyLength < MOST_EVENTS) {
      last = next;
      await measure(lane, tenure, last, server);
      next = await inline.nextTrial(lane, last.cursor);
    }
  } catch (error) {
    await stopServer(lane, tenure, last, server);
    throw error;
  }
  // Continuing as new works by throwing, so it must stay outside the try, and the server goes on.
  if (isOurs(next)) await continueAsNew<typeof deployment>(lane, tenure, next, server);
  await stopServer(lane, tenure, last, server);
  return (next as NextTrial | undefined)?.cursor;
}

async function sendShare(step: Step, session: string, id: string, queue: string, index: number): Promise<void> {
  await once({ ...step.lane, queue }, '1m')
    .runShare(step, session, id, index)
    .catch((error: unknown) => {
      if (troubleOf(error).kind !== 'NoWorker') throw error;
      throw ApplicationFailure.nonRetryable(
        `Load worker ${queue.slice(queue.indexOf('@') + 1)} is not running.`,
        'ScenarioError',
      );
    });
}

async function attempt(lane: LaneRef, tenure: Tenure, trial: NextTrial, server: Server): Promise<void> {
  server.launch ??= uuid4().slice(0, 8);
  const step: Step = { lane, tenure, trial, launch: server.launch };
  if (!server.ready) await onLane(lane).launchServer(step, server.restart);
  server.ready = true;
  server.session ??= await onLane(lane).warmUp(step);
  const [session, id] = [server.session, uuid4().slice(0, 8)];
  const shares = (trial.queues ?? []).map((queue, index) => () => sendShare(step, session, id, queue, index));
  await allOrNone([() => once(lane, '1h').runTrial(step, session, id), ...shares]);
  await onLane(lane).collectTelemetry(step, id);
}

/** Ends with the trial stored, or its scenario or deployment given up. */
async function measure(lane: LaneRef, tenure: Tenure, trial: NextTrial, server: Server): Promise<void> {
  const { deployment, scenario } = trial;
  for (let serverLosses = 0, interruptions = 0; ; ) {
    let trouble: Trouble;
    try {
      return await attempt(lane, tenure, trial, server);
    } catch (error) {
      trouble = troubleOf(error);
      // Only load is tried again here. Any other activity has used up an hour of retries of its own.
      if (trouble.kind === 'Passing' && error instanceof ActivityFailure && !error.activityType.startsWith('run'))
        throw error;
      if (!['PermanentError', 'ScenarioError', 'ServerLostError', 'DamagedError', 'Passing'].includes(trouble.kind))
        throw error;
    }
    const { kind, message } = trouble;
    if (kind === 'PermanentError') return inline.giveUp(lane, { deployment, message });
    if (kind === 'ScenarioError' || kind === 'DamagedError')
      return inline.giveUp(lane, { deployment, scenario, message });
    if (kind === 'ServerLostError') {
      // A server that cannot even be launched would fail every other scenario too.
      const blamed = server.ready ? { deployment, scenario } : { deployment };
      await stopServer(lane, tenure, trial, server);
      server.restart = ++serverLosses < MOST_SERVER_LOSSES;
      if (server.restart) continue;
      return inline.giveUp(lane, { ...blamed, message: `The server was lost ${serverLosses} times. ${message}` });
    }
    server.session = undefined;
    if (++interruptions === MOST_INTERRUPTIONS) return inline.giveUp(lane, { deployment, message });
    if (interruptions > 1) await sleep(interruptions * 1000);
  }
}

async function stopServer(lane: LaneRef, tenure: Tenure, trial: NextTrial, server: Server): Promise<void> {
  const { launch, session } = server;
  if (launch) await tidy(() => cleanUp(lane, 4).stopServer({ lane, tenure, trial, launch }, session));
  Object.assign(server, { launch: undefined, ready: false, session: undefined });
}
