import { PermanentError } from '../../core/errors.js';
import { launchSchema } from '../../core/formats/launch.js';
import { requireJson, toJson } from '../../store/documents.js';
import { keys } from '../../store/layout.js';
import { assertCurrent, type Dependencies, scenarioOf } from '../run.js';
import { targetOf } from '../serve/server.js';
import { type OpenStep, type Step, serverOf, withStep } from '../step.js';
import { runAttempt } from '../supervise/attempt.js';
import {
  describeFailure,
  exitOf,
  generate,
  isOutage,
  isRejection,
  lostServer,
  markAnswered,
  rejectsAll,
} from '../supervise/health.js';
import { closeSession, openSession } from '../supervise/session.js';
import { followSplit } from '../supervise/split.js';

export interface LoadActivities {
  /** Takes the right to load the server, and proves that it generates. Returns the session's token. */
  warmUp(step: Step): Promise<string>;
  /** One attempt at a trial. When the trial is split, it leads the shares and sends nothing itself. */
  runTrial(step: Step, session: string, attempt: string): Promise<void>;
  runShare(step: Step, session: string, attempt: string, index: number): Promise<void>;
}

async function recordColdStart({ run, deployment, launch }: OpenStep, coldStartMs: number): Promise<void> {
  const key = keys.launch(deployment.id, launch);
  const record = await requireJson(run.pkg, key, launchSchema);
  // A URL that came back has been asked before, while we waited for it.
  if (record.coldStartMs !== undefined || (deployment.url && record.restartFor)) return;
  await assertCurrent(run);
  await run.pkg.put(key, toJson({ ...record, coldStartMs }));
}

async function firstGeneration(step: OpenStep, signal: AbortSignal): Promise<void> {
  const { run, deployment, host } = step;
  const scenario = await scenarioOf(run, step.lane, step.trial);
  if (deployment.url && scenario.warmup === 0) return;
  const target = await targetOf(deployment, await serverOf(step), host);
  const { firstTtftMs, failure } = await generate(target, scenario, signal);
  if (failure && rejectsAll(step, failure)) throw new PermanentError(describeFailure(target, failure));
  if (failure && !isRejection(failure) && isOutage(failure))
    throw await lostServer(step, (await exitOf(step)) ?? describeFailure(target, failure));
  // Any other failure speaks of this scenario's requests, and its trial will say so.
  if (failure) return;
  await markAnswered(step);
  if (firstTtftMs !== undefined) await recordColdStart(step, firstTtftMs);
}

async function isWanted({ run, trial }: OpenStep): Promise<boolean> {
  await assertCurrent(run);
  return !(await run.pkg.get(keys.trial(trial.deployment, trial.scenario, trial.repeat)));
}

export const loadActivities = ({ store, worker, signal }: Dependencies): LoadActivities => ({
  warmUp: (step) =>
    withStep(store, step, async (open) => {
      await assertCurrent(open.run);
      open.show({ stage: 'warm-up' });
      const session = await openSession(open.run, step.lane.lane, signal());
      try {
        await firstGeneration(open, signal());
      } catch (error) {
        await closeSession(open.run, step.lane.lane, session);
        throw error;
      }
      return session;
    }),

  runTrial: (step, session, attempt) =>
    withStep(store, step, async (open) => {
      if (await isWanted(open)) await runAttempt(open, { session, attempt, worker, signal: signal() });
    }),

  runShare: (step, session, attempt, index) =>
    withStep(store, step, async (open) => {
      if (await isWanted(open)) await followSplit(open, index, { session, attempt, worker, signal: signal() });
    }),
});
