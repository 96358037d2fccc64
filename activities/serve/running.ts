import type { ServerFacts } from '../../core/formats/launch.js';
import type { Deployment } from '../../core/grid/deployment.js';
import { readSecret, resolveSettings } from '../../core/secrets.js';
import type { Identity } from './frameworks/recipe.js';

/** A server that is ready. Plain JSON without secrets, so that it can be kept in a workflow's history. */
export interface RunningServer {
  facts: ServerFacts;
  /** Absent for a server behind a URL. */
  launched?: { name: string; port: number; workerPorts: number[] };
}

export const knownOf = (loaded: Identity['loaded']): ServerFacts['loaded'] =>
  Object.fromEntries(Object.entries(loaded).flatMap(([key, value]) => (value === undefined ? [] : [[key, value]])));

/** The headers of our own questions to a server. */
export function headersOf({ api, apiKeyEnv, headers }: Deployment): Record<string, string> {
  const key = apiKeyEnv && readSecret(apiKeyEnv, process.env);
  const own = Object.entries(resolveSettings(headers, process.env)).map(([name, value]) => [name.toLowerCase(), value]);
  return {
    ...(key && { authorization: `Bearer ${key}` }),
    ...(key && api === 'anthropic' && { 'x-api-key': key, 'anthropic-version': '2023-06-01' }),
    ...Object.fromEntries(own),
  };
}
