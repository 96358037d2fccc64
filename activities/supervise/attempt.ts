import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { z } from 'zod';
import { launchSchema } from '../../core/formats/launch.js';
import { trialSchema } from '../../core/formats/trial.js';
import { inputFiles } from '../../core/grid/scenario.js';
import { controlKeys } from '../../store/control.js';
import { requireJson, storeFile, toJson } from '../../store/documents.js';
import { keys } from '../../store/layout.js';
import { storeSamples } from '../../store/samples.js';
import type { Target } from '../load/job.js';
import { scenarioOf } from '../run.js';
import { pagesOf, targetOf } from '../serve/server.js';
import { type OpenStep, serverOf } from '../step.js';
import { watchPages } from '../telemetry/pages.js';
import { localInputs } from './inputs.js';
import { withScratch } from './scratch.js';
import { runWatchedLoad } from './watched-load.js';

/** A measured attempt that waits for its host's telemetry before it becomes the trial. */
export const draftSchema = z.object({
  formatVersion: z.literal(1),
  trial: trialSchema,
  window: z.object({ fromMs: z.number(), untilMs: z.number() }),
});

interface AttemptOptions {
  session: string;
  worker: string;
  signal: AbortSignal;
}

const headersOf = ({ apiKey, headers }: Target): Record<string, string> =>
  apiKey ? { authorization: `Bearer ${apiKey}`, ...headers } : headers;

/** Measures a trial once, whole, and stores its files under a new attempt id, which it returns. */
export async function runAttempt(step: OpenStep, { session, worker, signal }: AttemptOptions): Promise<string> {
  const { run, deployment, host, launch } = step;
  const startedAtMs = Date.now();
  const scenario = await scenarioOf(run, step.lane, step.trial);
  const { repeat } = step.trial;
  const [attempt, salt] = [randomBytes(4).toString('hex'), randomBytes(8).toString('hex')];
  const folder = keys.attemptDir(deployment.id, scenario.code, repeat, attempt);
  step.show({ stage: 'trial', scenario: scenario.code });

  const server = await serverOf(step);
  const { fingerprint } = await requireJson(run.pkg, keys.launch(deployment.id, launch), launchSchema);
  const target = await targetOf(deployment, server, host);
  const inputPaths = await localInputs(run.store, inputFiles(scenario));
  // Each repeat has arrivals and lengths of its own, so that the interval covers that chance too.
  const seed = run.grid.seed + repeat - 1;

  return withScratch(async (scratch) => {
    const job = { target, scenario, seed, salt, inputPaths, recordsPath: join(scratch, 'requests.jsonl.gz') };
    const options = { gpus: deployment.gpus, headers: headersOf(target), headersOrigin: target.url };
    const pages = watchPages(await pagesOf(deployment, server, host), options);
    await pages.ready;
    const outcome = await runWatchedLoad(step, job, session, signal).catch(async (error: unknown) => {
      await pages.finish();
      throw error;
    });
    const scraped = await pages.finish();
    const { clockZero, audit, tally, promptSizing, fromMs, untilMs } = outcome;
    const records = await storeFile(run.pkg, `${folder}requests.jsonl.gz`, job.recordsPath);
    const draft: z.infer<typeof draftSchema> = {
      formatVersion: 1,
      window: { fromMs, untilMs },
      trial: {
        formatVersion: 1,
        deployment: deployment.id,
        scenario,
        repeat,
        attempt,
        epoch: run.epoch,
        launch,
        fingerprint,
        salt,
        startedAtMs,
        endedAtMs: Date.now(),
        shares: [{ worker, clockZero, records, audit, tally, promptSizing }],
        telemetry: await storeSamples(run.pkg, `${folder}server-telemetry`, scraped.samples),
        telemetryNotes: scraped.notes,
      },
    };
    await run.control.put(controlKeys.attempt(attempt), toJson(draft));
    return attempt;
  });
}
