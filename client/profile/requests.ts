import { resolve } from 'node:path';
import type { EndpointType } from './endpoint.js';
import type { FlagName } from './flags.js';
import type { Line } from './line.js';
import { pairsOf } from './pairs.js';

const DEFAULT_ISL = 550;
const DEFAULT_PREFIX = 100;

const spread = (mean: number, stddev: number | undefined) => (stddev ? { mean, stddev } : mean);

export function promptsOf(line: Line) {
  const file = line.text('inputFile');
  const count = line.number('prefixes');
  if (!/^(single[-_]turn)?$/.test(line.text('datasetType') ?? '')) line.refuse('datasetType', 'Only single_turn.');
  if (file === undefined) {
    const tokens = count ? (line.number('prefixLength') ?? DEFAULT_PREFIX) : 0;
    // GenAI-Perf puts a prefix before the length asked for; in a plan it is part of it.
    const isl = spread((line.number('isl') ?? DEFAULT_ISL) + tokens, line.number('islStddev'));
    return { isl, countTemplate: false, prefix: tokens ? { tokens, count } : undefined };
  }
  if (/^(synthetic|payload):/.test(file))
    line.refuse('inputFile', 'Give a JSONL file. To replay one, see trace in a plan.');
  if (count) line.refuse('prefixes', 'Seatrial sends your own prompts as they are.');
  return { prompts: { file: resolve(file) } };
}

/** GenAI-Perf's length is a cap, unless the extra inputs force it. With none, `osl` is absent. */
export function outputOf(line: Line, type: EndpointType) {
  const { max_tokens, max_completion_tokens, min_tokens, stream, ...body } = Object.fromEntries(
    pairsOf(line, 'extraInputs', true),
  );
  const streaming = stream === undefined ? line.has('streaming') : stream === true;
  const own = (fields: object) => (Object.keys(fields).length ? fields : undefined);
  if (type === 'embeddings') {
    if (streaming) line.refuse('streaming', 'Embeddings are not streamed.');
    return { modality: 'embedding', batch: line.number('batch'), body: own(body), streaming };
  }
  if ((line.number('batch') ?? 1) !== 1) line.refuse('batch', 'Seatrial batches texts only for embeddings.');

  const fixed = max_tokens ?? max_completion_tokens;
  const cap = fixed ?? line.number('osl');
  const stddev = fixed === undefined ? line.number('oslStddev') : 0;
  if (min_tokens !== undefined && (min_tokens !== cap || stddev)) {
    line.refuse('extraInputs', 'Seatrial takes min_tokens only when it equals a fixed output length.');
  }
  if (cap === undefined) return { body: own(body), streaming };
  if (typeof cap !== 'number') return line.refuse('extraInputs', 'max_tokens must be a number.');
  if (min_tokens !== undefined || line.has('deterministic'))
    return { osl: spread(cap, stddev), body: own(body), streaming };
  if (!stddev && body.ignore_eos !== true) return { osl: { max: cap }, body: own(body), streaming };
  // A plan forces such a length; null takes away the fields that the user did not ask for.
  return { osl: spread(cap, stddev), body: { ignore_eos: null, min_tokens: null, ...body }, streaming };
}

/** GenAI-Perf draws each clip's depth and rate by chance; here each pair is a scenario. */
export function mediaOf(line: Line): object[] {
  if (line.has('inputFile')) return [{}];
  const sized = (mean: FlagName, stddev: FlagName) => spread(line.number(mean) ?? 0, line.number(stddev));
  if (!line.number('width') !== !line.number('height')) {
    line.refuse(line.number('width') ? 'height' : 'width', 'An image needs both a width and a height.');
  }
  const images = line.number('width') &&
    line.number('images') !== 0 && {
      width: sized('width', 'widthStddev'),
      height: sized('height', 'heightStddev'),
      format: line.text('imageFormat'),
      count: line.number('images'),
    };
  const pictures = images ? { images } : {};
  if (!line.number('seconds') || line.number('clips') === 0) return [pictures];

  const choices = (name: FlagName) => [...new Set(line.has(name) ? line.all(name).join().split(',') : ['16'])];
  const kinds = choices('depths').flatMap((depth) =>
    choices('sampleRates').map((sampleRate) => ({ depth, sampleRate })),
  );
  return kinds.map(({ depth, sampleRate }) => ({
    name: kinds.length > 1 ? `${depth}bit-${sampleRate}khz` : undefined,
    ...pictures,
    audio: {
      seconds: sized('seconds', 'secondsStddev'),
      sampleRate: Math.round(Number(sampleRate) * 1000) || sampleRate,
      depth: Number(depth) || depth,
      channels: line.number('channels'),
      format: line.text('audioFormat'),
      count: line.number('clips'),
    },
  }));
}
