import type { DeploymentSummary, Summary } from '../formats/summary.js';
import type { Scenario } from '../grid/scenario.js';
import type { Matching, Pair } from './match.js';

/** Something in the set-up that is not the same on both sides. A side that lacks it is absent. */
export interface Difference {
  deployment?: string;
  scenarios?: string[];
  setting: string;
  before?: string;
  after?: string;
}

/** A nested value as dotted names, with keys in any order giving the same. */
function flatten(value: unknown, name = ''): [string, string][] {
  if (value === undefined) return [];
  if (typeof value !== 'object' || value === null || Array.isArray(value)) {
    return [[name, typeof value === 'string' ? value : JSON.stringify(value)]];
  }
  return Object.entries(value).flatMap(([key, inner]) => flatten(inner, name ? `${name}.${key}` : key));
}

function differ(pair: Pair<unknown>): Difference[] {
  const [before, after] = [new Map(flatten(pair[0])), new Map(flatten(pair[1]))];
  return [...new Set([...before.keys(), ...after.keys()])]
    .filter((setting) => before.get(setting) !== after.get(setting))
    .map((setting) => ({ setting, before: before.get(setting), after: after.get(setting) }));
}

/** Without what changes from run to run by itself: the port, free disk, the round trip. */
function setupOf({ id, inventory, command, roundTripMs, error, ...settings }: DeploymentSummary) {
  const { hostname, os, cpu, ramMiB, driver, gpus } = inventory ?? {};
  return {
    name: id,
    ...settings,
    command: command?.join(' ').replace(/(port[ =]|(?:127\.0\.0\.1|localhost):)\d+/gi, '$1PORT'),
    machine: { hostname, os, cpu, ramMiB, driver, powerLimitW: gpus?.[0]?.powerLimitW },
  };
}

/** A server that was never reached told nothing of itself, so then only what the plans say is compared. */
function deploymentDifferences(pair: Pair<DeploymentSummary>): Difference[] {
  const planned = ({ id, model, precision, params, host, url, api }: DeploymentSummary) =>
    setupOf({ id, model, precision, params, host, url, api });
  const describe = pair.filter(({ route }) => route).length === 1 ? planned : setupOf;
  return differ([describe(pair[0]), describe(pair[1])]).map((found) => ({ deployment: pair[1].id, ...found }));
}

function scenarioDifferences(a: Summary, b: Summary, { results }: Matching): Difference[] {
  const byCode = ({ scenarios }: Summary): Map<string, Scenario> => new Map(scenarios.map((one) => [one.code, one]));
  const [before, after] = [byCode(a), byCode(b)];
  const grouped = new Map<string, Difference>();
  for (const code of new Set(results.map(([, { scenario }]) => scenario))) {
    for (const difference of differ([before.get(code), after.get(code)])) {
      const key = JSON.stringify(difference);
      if (!grouped.has(key)) grouped.set(key, { scenarios: [], ...difference });
      grouped.get(key)?.scenarios?.push(code);
    }
  }
  return [...grouped.values()];
}

export function differencesOf(a: Summary, b: Summary, matching: Matching): Difference[] {
  const campaign = ({ seatrialVersion, origin, seed }: Summary) => ({ seatrialVersion, origin, seed });
  return [
    ...matching.deployments.flatMap(deploymentDifferences),
    ...scenarioDifferences(a, b, matching),
    ...differ([campaign(a), campaign(b)]),
  ];
}
