import type { LoadedPlan } from '../../activities/plan/load.js';
import type { Draft } from '../quick/campaign.js';
import { deploymentOf, endpointTypeOf } from './endpoint.js';
import { type FlagName, flagName } from './flags.js';
import type { Line } from './line.js';
import { goodputOf, loadsOf } from './load.js';
import { mediaOf, outputOf, promptsOf } from './requests.js';

/** Stands in the plan for "no cap", which a plan cannot say. */
const STAND_IN_CAP = 1024;
export const UNCAPPED_NOTE = '# The command set no cap on replies, and ran with none. A plan needs one: adjust osl.\n';
const THEIR_PROMPTS = 100;

const sameName = ['model', 'url', 'tokenizer', 'isl', 'osl', 'batch', 'seed', 'streaming', 'width', 'height'] as const;
const sameInLoad = ['concurrency', 'rate', 'arrival', 'burstiness', 'requests', 'duration', 'warmup', 'turns'] as const;
const flagBehind: Record<string, FlagName> = {
  ...Object.fromEntries([...sameName, ...sameInLoad, 'timeout', 'seconds', 'channels'].map((name) => [name, name])),
  headers: 'header',
  telemetry: 'metricsUrls',
  prompts: 'inputFile',
  prefix: 'prefixes',
  body: 'extraInputs',
  slo: 'goodput',
  modality: 'endpointType',
  depth: 'depths',
  sampleRate: 'sampleRates',
  thinkTime: 'delay',
};

/** Where this run differs from what the same line would do elsewhere. */
function notesOn(line: Line, parts: number, requests: number): string[] {
  const synthetic = (['isl', 'width', 'seconds'] as const).filter(line.has).map(flagName);
  return [
    line.has('rate') &&
      !line.has('arrival') &&
      !line.has('burstiness') &&
      "Requests are evenly spaced, as in GenAI-Perf. For AIPerf's default add --arrival-pattern poisson.",
    line.has('inputFile') &&
      synthetic.length > 0 &&
      `As in GenAI-Perf, --input-file overrides ${synthetic.join(', ')}.`,
    !line.has('inputFile') &&
      !line.has('entries') &&
      requests > THEIR_PROMPTS &&
      `No prompt is sent twice. GenAI-Perf would loop over ${THEIR_PROMPTS}, which a server can cache.`,
    parts > 1 && `The ${parts} kinds of audio run in turn, and the table pools them.`,
  ].filter((note) => typeof note === 'string');
}

export function profileOf(line: Line) {
  const type = endpointTypeOf(line);
  const { deployment, secrets } = deploymentOf(line, type);
  const output = outputOf(line, type);
  const uncapped = type !== 'embeddings' && !output.osl;
  const { bounds, slo } = goodputOf(line, output.streaming);
  const media = mediaOf(line);
  const loads = loadsOf(line, media.length);
  const request = { ...promptsOf(line), ...output, ...(uncapped && { osl: { max: STAND_IN_CAP } }), slo };
  const workloads = loads.map((load, part) => ({ ...media[part], ...request, ...load }));
  const draft: Draft = {
    plan: { name: 'profile', seed: line.number('seed') ?? 0, deployments: [deployment], workloads },
    flagOf: Object.fromEntries(Object.entries(flagBehind).map(([key, name]) => [key, flagName(name)])),
  };
  const requests = loads.reduce((sum, load) => sum + (load.requests ?? 0), 0);
  return { type, deployment, draft, secrets, bounds, uncapped, notes: notesOn(line, media.length, requests) };
}

export type Profile = ReturnType<typeof profileOf>;

/** Without `--output-tokens-mean`, GenAI-Perf sends no cap at all. */
export function withoutCap(plan: LoadedPlan): LoadedPlan {
  const renamed = (code: string) => code.replace(new RegExp(`oslmax${STAND_IN_CAP}-`), '');
  const scenarios = plan.grid.scenarios.map(({ osl, code, ...rest }) => ({ code: renamed(code), ...rest }));
  const deployments = plan.grid.deployments.map((one) => ({ ...one, scenarios: one.scenarios.map(renamed) }));
  return { ...plan, grid: { ...plan.grid, scenarios, deployments }, planYaml: UNCAPPED_NOTE + plan.planYaml };
}
