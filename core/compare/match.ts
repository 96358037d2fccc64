import { InputError } from '../errors.js';
import type { DeploymentSummary, Result, Summary } from '../formats/summary.js';
import { compareCodes } from '../order.js';
import { flawOf } from '../results/checks.js';

export type Pair<T> = [before: T, after: T];

export interface Matching {
  deployments: Pair<DeploymentSummary>[];
  results: Pair<Result>[];
  /** Results with no partner, as `deployment/scenario`. */
  unmatched: { before: string[]; after: string[] };
}

const few = (names: string[]): string =>
  [...new Set(names)]
    .slice(0, 5)
    .join(', ')
    .concat(new Set(names).size > 5 ? ', …' : '') || 'none';

function deploymentIn({ id, deployments }: Summary, name: string): DeploymentSummary {
  const found = deployments.find((deployment) => deployment.id === name);
  if (found) return found;
  throw new InputError(`${id} has no deployment ${JSON.stringify(name)}. It has ${few(deployments.map((d) => d.id))}.`);
}

function matchDeployments(a: Summary, b: Summary, pairs: Pair<string>[]): Pair<DeploymentSummary>[] {
  if (pairs.length) return pairs.map(([before, after]) => [deploymentIn(a, before), deploymentIn(b, after)]);
  const alone = a.deployments.length === 1 && b.deployments.length === 1;
  return b.deployments.flatMap((after) => {
    const before = a.deployments.find(({ id }) => alone || id === after.id);
    return before ? [[before, after] as Pair<DeploymentSummary>] : [];
  });
}

function nothingInCommon(a: Summary, b: Summary, sharedDeployments: boolean): InputError {
  const codes = new Set(a.results.map(({ scenario }) => scenario));
  const pairable = !sharedDeployments && b.results.some(({ scenario }) => codes.has(scenario));
  const list = (summary: Summary): string =>
    few(summary.results.map(({ deployment, scenario }) => (pairable ? deployment : scenario)));
  const [kind, remedy] = pairable ? ['deployments', ' Name two with --pair BEFORE=AFTER.'] : ['scenarios', ''];
  return new InputError(
    `${a.id} and ${b.id} have nothing in common. The first has the ${kind} ${list(a)}; the second has ${list(b)}.${remedy}`,
  );
}

/** Pairs deployments by id, or the only one of each side whatever their names, and then scenarios by code. */
export function matchResults(a: Summary, b: Summary, pairs: Pair<string>[]): Matching {
  const deployments = matchDeployments(a, b, pairs);
  const nameOf = ({ deployment, scenario }: Pick<Result, 'deployment' | 'scenario'>): string =>
    `${deployment}/${scenario}`;
  const earlier = new Map(a.results.map((result) => [nameOf(result), result]));
  const common = deployments.flatMap(([{ id }, after]) =>
    b.results
      .filter(({ deployment }) => deployment === after.id)
      .sort((x, y) => compareCodes(x.scenario, y.scenario))
      .flatMap((result) => {
        const partner = earlier.get(nameOf({ deployment: id, scenario: result.scenario }));
        return partner ? [[partner, result] as Pair<Result>] : [];
      }),
  );
  if (!common.length) throw nothingInCommon(a, b, deployments.length > 0);

  // Searches take different paths and overload the server on purpose, so an odd or broken probe is no finding.
  const probes = new Set([...a.scenarios, ...b.scenarios].filter(({ searchOf }) => searchOf).map(({ code }) => code));
  const sound = (result: Result): boolean => !flawOf(result, 'throughput.requests');
  const results = common.filter(([before, after]) => !probes.has(after.scenario) || sound(before));
  const alone = ({ results: all }: Summary, side: 0 | 1): string[] => {
    const paired = new Set(common.map((pair) => pair[side]));
    const chosen = (id: string): boolean => !pairs.length || pairs.some((pair) => pair[side] === id);
    return all.filter((one) => !paired.has(one) && !probes.has(one.scenario) && chosen(one.deployment)).map(nameOf);
  };
  return { deployments, results, unmatched: { before: alone(a, 0), after: alone(b, 1) } };
}
