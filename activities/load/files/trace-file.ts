import { type RowKind, readNumber, readTokens, withPlainKeys } from './rows.js';

/** The tokens that one of Mooncake's hash ids stands for. */
export const BLOCK_TOKENS = 512;

export interface TraceRow {
  /** After the first row. */
  atMs: number;
  isl: number;
  osl: number;
  /** Rows that open with the same ids open with the same text. */
  blocks: number[];
}

function readBlocks(value: unknown): number[] {
  const list = typeof value === 'string' ? value.split(/[\s,;[\]]+/).filter(Boolean) : (value ?? []);
  if (!Array.isArray(list)) throw new Error('hash_ids must be a list of numbers');
  return list.map((id) => readNumber('each of hash_ids', id));
}

/** Made anew for each reading, since a row is judged against those before it. */
export function traceRows(): RowKind<TraceRow> {
  let first: number | undefined;
  let last = 0;
  return {
    columns: ['timestamp', 'input_length', 'output_length'],
    formats: ['.jsonl', '.ndjson', '.json', '.csv', '.tsv'],
    read(value) {
      if (typeof value !== 'object' || !value) throw new Error('a row needs timestamp, input_length and output_length');
      const fields = withPlainKeys(value);
      const timestamp = readNumber('timestamp (in ms)', fields.timestamp);
      const before = last;
      last = timestamp;
      first ??= timestamp;
      if (timestamp < before) throw new Error(`timestamp ${timestamp} follows ${before}; sort the trace by time`);
      return {
        atMs: timestamp - first,
        isl: readTokens('input_length', fields.inputlength),
        osl: readTokens('output_length', fields.outputlength),
        blocks: readBlocks(fields.hashids),
      };
    },
  };
}
