import { messageOf } from '../../core/errors.js';
import type { Sample } from '../../core/formats/sample.js';
import type { Trial } from '../../core/formats/trial.js';
import { controlKeys } from '../../store/control.js';
import { checkFile, requireJson, toJson } from '../../store/documents.js';
import { keys } from '../../store/layout.js';
import { storeSamples } from '../../store/samples.js';
import { assertCurrent, type Dependencies } from '../run.js';
import { type OpenStep, type Step, serverName, withStep } from '../step.js';
import { draftSchema } from '../supervise/attempt.js';
import { collectSamples } from './sampling.js';

export interface TelemetryActivities {
  /** Adds the host's samples to a measured attempt, and makes it the trial. */
  collectTelemetry(step: Step, attempt: string): Promise<void>;
}

/** The samples stay on the host, so a short cut of its link need not cost them. */
const TRIES = 3;

const NO_HOST =
  'No machine was watched, since a URL may lead anywhere. Give the deployment a `host` for CPU, RAM, network and GPU figures, or `telemetry` pages.';

async function hostSamples(
  step: OpenStep,
  window: { fromMs: number; untilMs: number },
  lastTry: boolean,
): Promise<{ samples: Sample[]; notes: string[] }> {
  if (!step.host) return { samples: [], notes: step.deployment.price ? [] : [NO_HOST] };
  return collectSamples(step.host, serverName(step), step.deployment, window).catch((error: unknown) => {
    if (!lastTry) throw error;
    return { samples: [], notes: [`The host's telemetry could not be collected: ${messageOf(error)}`] };
  });
}

function lineFor({ deployment, scenario, repeat, shares, startedAtMs, endedAtMs }: Trial): string {
  const failed = shares.reduce((sum, { tally }) => sum + tally.failed, 0);
  const round = scenario.repeats > 1 ? ` (${repeat} of ${scenario.repeats})` : '';
  const failures = failed > 0 ? `, ${failed} ${failed === 1 ? 'request' : 'requests'} failed` : '';
  return `✓ ${deployment} ${scenario.code}${round}: ${((endedAtMs - startedAtMs) / 1000).toFixed(1)} s${failures}`;
}

async function collect(step: OpenStep, attempt: string, lastTry: boolean): Promise<void> {
  const { run } = step;
  const { deployment, scenario, repeat } = step.trial;
  const key = keys.trial(deployment, scenario, repeat);
  if (await run.pkg.get(key)) return;
  const { trial, window } = await requireJson(run.control, controlKeys.attempt(attempt), draftSchema);
  const { samples, notes } = await hostSamples(step, window, lastTry);
  const folder = keys.attemptDir(deployment, scenario, repeat, attempt);
  trial.telemetry.push(...(await storeSamples(run.pkg, `${folder}host-telemetry`, samples)));
  trial.telemetryNotes.push(...notes);
  // What counts is what the store gives back.
  for (const file of [...trial.shares.map(({ records }) => records), ...trial.telemetry])
    await checkFile(run.pkg, file);
  await assertCurrent(run);
  if (await run.pkg.putIfAbsent(key, toJson(trial))) {
    step.show({ event: lineFor(trial), trialMs: Date.now() - trial.startedAtMs });
  }
  await run.control.delete(controlKeys.attempt(attempt));
}

export const telemetryActivities = ({ store, attempt: tries }: Dependencies): TelemetryActivities => ({
  collectTelemetry: (step, attempt) => withStep(store, step, (open) => collect(open, attempt, tries() >= TRIES)),
});
