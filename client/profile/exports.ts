import { access, constants, mkdir, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { messageOf } from '../../core/errors.js';
import type { Scenario } from '../../core/grid/scenario.js';
import { version } from '../../infra/paths.js';
import { toJson } from '../../store/documents.js';
import type { Figures } from './figures.js';
import type { Line } from './line.js';
import type { Profile } from './plan.js';
import { csvTables } from './tables.js';

const artifactDir = (line: Line): string => line.text('artifactDir') ?? 'artifacts';
const exportFile = (line: Line): string => line.text('exportFile') ?? 'profile_export.json';

/** Makes the folder that GenAI-Perf would write to, and gives the exports' path without its ending. */
export async function prepareExports(line: Line, { type, deployment }: Profile, scenario: Scenario): Promise<string> {
  const file = exportFile(line);
  if (basename(file) !== file) line.refuse('exportFile', 'Give a name without a folder; --artifact-dir sets that.');
  const { rate, concurrency } = scenario;
  const load = rate ? `request_rate${Number.isInteger(rate) ? rate.toFixed(1) : rate}` : `concurrency${concurrency}`;
  const folder = join(artifactDir(line), `${deployment.model.replaceAll('/', '_')}-openai-${type}-${load}`);
  try {
    await mkdir(folder, { recursive: true });
    await access(folder, constants.W_OK);
  } catch (error) {
    line.refuse('artifactDir', `It cannot be written: ${messageOf(error)}`);
  }
  return join(folder, `${file.replace(/(?<=.)\.[^.]*$/, '')}_genai_perf`);
}

/** The keys of GenAI-Perf's `input_config` that describe the run. A secret header appears as its variable. */
export function inputConfig(line: Line, profile: Profile, scenario: Scenario, campaign: string): object {
  const { type, deployment, bounds } = profile;
  const { rate, concurrency, streaming, isl, osl, prefix, images, audio, body } = scenario;
  const headers = Object.entries(deployment.headers ?? {});
  const none = { mean: 0, stddev: 0 };
  const [mode, num] = line.has('interval')
    ? ['interval', line.number('interval')]
    : ['request_count', line.number('requests') ?? null];
  return {
    model_names: [deployment.model],
    subcommand: 'profile',
    endpoint: { type, streaming, url: deployment.url, service_kind: 'openai' },
    perf_analyzer: {
      stimulus: { request_rate: rate, concurrency },
      measurement: { mode, num },
      warmup_request_count: scenario.warmup,
    },
    input: {
      batch_size: scenario.batch ?? 1,
      extra: Object.fromEntries(Object.entries(body).filter(([, value]) => value !== null)),
      goodput: bounds,
      header: headers.map(([name, value]) => `${name}: ${typeof value === 'string' ? value : `$${value.env}`}`),
      file: line.text('inputFile') ?? '',
      random_seed: line.number('seed') ?? 0,
      audio: { length: audio?.seconds ?? none },
      image: { width: images?.width ?? none, height: images?.height ?? none },
      output_tokens: osl && 'mean' in osl ? osl : { mean: osl?.max ?? null, stddev: 0 },
      synthetic_tokens: isl && { ...isl, mean: isl.mean - (prefix?.tokens ?? 0) },
      prefix_prompt: { num: prefix?.count ?? 0, length: prefix?.tokens ?? 0 },
    },
    output: { artifact_directory: artifactDir(line), profile_export_file: exportFile(line) },
    tokenizer: { name: deployment.tokenizer ?? deployment.model },
    seatrial: { version, campaign },
  };
}

export async function writeExports(stem: string, figures: Figures, config: object, streaming: boolean): Promise<void> {
  await writeFile(`${stem}.json`, toJson({ ...figures, input_config: config }));
  await writeFile(`${stem}.csv`, csvTables(figures, streaming));
}
