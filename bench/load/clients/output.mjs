import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';

export const json = (path) => JSON.parse(readFileSync(path, 'utf8'));

export function jsonLines(path) {
  const bytes = readFileSync(path);
  const lines = (path.endsWith('.gz') ? gunzipSync(bytes) : bytes).toString().split('\n');
  return lines.filter(Boolean).map((line) => JSON.parse(line));
}

/** The truth server's first token is `#` and the request's serial number. */
export const serialIn = (text) => Number(/^#(\d+)/.exec(text)?.[1]);

export const flags = (values) =>
  Object.entries(values).flatMap(([name, value]) => {
    if (value === undefined) return [];
    return value === true ? [`--${name}`] : [`--${name}`, value];
  });

/** Keeps the Python tools off the network, and lets them keep their bytecode. */
export const pythonEnv = {
  HF_HUB_OFFLINE: '1',
  VLLM_NO_USAGE_STATS: '1',
  DO_NOT_TRACK: '1',
  PYTHONDONTWRITEBYTECODE: undefined,
};
