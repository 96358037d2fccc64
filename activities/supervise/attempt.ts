import { z } from 'zod';
import { launchSchema } from '../../core/formats/launch.js';
import { trialSchema } from '../../core/formats/trial.js';
import { controlKeys } from '../../store/control.js';
import { requireJson, toJson } from '../../store/documents.js';
import { keys } from '../../store/layout.js';
import { storeSamples } from '../../store/samples.js';
import type { Target } from '../load/job.js';
import { scenarioOf } from '../run.js';
import { pagesOf, targetOf } from '../serve/server.js';
import { type OpenStep, serverOf } from '../step.js';
import { watchPages } from '../telemetry/pages.js';
import { attemptDirOf, measureShare, type ShareOptions, saltOf } from './share.js';
import { leadSplit } from './split.js';

/** A measured attempt that waits for its host's telemetry before it becomes the trial. */
export const draftSchema = z.object({
  formatVersion: z.literal(1),
  trial: trialSchema,
  window: z.object({ fromMs: z.number(), untilMs: z.number() }),
});

const UNAUDITED = 'An outside tool sent this load. It does not audit itself, so a slow client would go unnoticed.';

const headersOf = ({ apiKey, headers }: Target): Record<string, string> =>
  apiKey ? { authorization: `Bearer ${apiKey}`, ...headers } : headers;

/** Measures a trial once, whole, and stores its files under the attempt's id. */
export async function runAttempt(step: OpenStep, options: ShareOptions): Promise<void> {
  const { run, deployment, host, launch } = step;
  const { attempt } = options;
  const startedAtMs = Date.now();
  const scenario = await scenarioOf(run, step.lane, step.trial);
  step.show({ stage: 'trial', scenario: scenario.code });

  const server = await serverOf(step);
  const { fingerprint } = await requireJson(run.pkg, keys.launch(deployment.id, launch), launchSchema);
  const target = await targetOf(deployment, server, host);
  const scraping = { gpus: deployment.gpus, headers: headersOf(target), headersOrigin: target.url };
  const pages = watchPages(await pagesOf(deployment, server, host), scraping);
  await pages.ready;
  const { queues } = step.trial;
  const load = queues ? leadSplit(step, queues.length, options) : Promise.all([measureShare(step, scenario, options)]);
  const measured = await load.catch(async (error: unknown) => {
    await pages.finish();
    throw error;
  });
  const scraped = await pages.finish();

  const draft: z.infer<typeof draftSchema> = {
    formatVersion: 1,
    window: {
      fromMs: Math.min(...measured.map(({ fromMs }) => fromMs)),
      untilMs: Math.max(...measured.map(({ untilMs }) => untilMs)),
    },
    trial: {
      formatVersion: 1,
      deployment: deployment.id,
      scenario,
      repeat: step.trial.repeat,
      attempt,
      epoch: run.epoch,
      launch,
      fingerprint,
      salt: saltOf(step, attempt),
      startedAtMs,
      endedAtMs: Date.now(),
      shares: measured.map(({ share }) => share),
      telemetry: await storeSamples(run.pkg, `${attemptDirOf(step, attempt)}server-telemetry`, scraped.samples),
      telemetryNotes: [...scraped.notes, ...(scenario.tool === 'seatrial' ? [] : [UNAUDITED])],
    },
  };
  await run.control.put(controlKeys.attempt(attempt), toJson(draft));
}
