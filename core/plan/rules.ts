import type { Rule } from '../grid/grid.js';
import { parseRule } from '../metrics/rule.js';
import { hasMatch, type Matrix, noMatch, scenariosIn } from './matrix.js';
import type { Mistake, Path } from './mistakes.js';
import type { Entry, Plan } from './parse.js';
import type { ScenarioPoint } from './scenarios.js';
import type { RuleEntry, WorkloadEntry } from './schema.js';
import { selector } from './where.js';

export interface PlacedRule {
  rule: Rule;
  path: Path;
}

function rulesAsWritten(plan: Plan): { value: RuleEntry; path: Path; workload?: Entry<WorkloadEntry> }[] {
  const ofWorkloads = plan.workloads.flatMap((workload) =>
    (workload.value.success ?? []).map((value, index) => ({
      value,
      path: [...workload.path, 'success', index],
      workload,
    })),
  );
  return [...plan.success, ...ofWorkloads];
}

function within(matrix: Matrix, workload: Entry<WorkloadEntry>): Matrix {
  return new Map([...matrix].map(([point, all]) => [point, all.filter(({ entry }) => entry === workload)]));
}

/** Reads each rule and turns its `where` into the ids and codes that it holds for. */
export function resolveRules(plan: Plan, matrix: Matrix, mistakes: Mistake[]): PlacedRule[] {
  const all = scenariosIn(matrix);
  return rulesAsWritten(plan).flatMap(({ value, path, workload }) => {
    const { rule: text, where = {} } = typeof value === 'string' ? { rule: value } : value;
    const { deployment, scenario } = selector(where);
    const applies = (point: ScenarioPoint) => (!workload || point.entry === workload) && (scenario?.(point) ?? true);
    if (plan.intact && (deployment || scenario) && !hasMatch(matrix, { deployment, scenario: applies })) {
      mistakes.push(noMatch(workload ? within(matrix, workload) : matrix, where, [...path, 'where']));
    }
    const condition = parseRule(text);
    if ('problem' in condition) {
      mistakes.push({ path, message: condition.problem });
      return [];
    }
    const deployments = deployment && [...matrix.keys()].filter(deployment).map(({ id }) => id);
    const scenarios = (scenario || workload) && all.filter(applies).map((point) => point.scenario.code);
    return [{ path, rule: { text, ...condition, deployments, scenarios } }];
  });
}

export const holdsFor = ({ deployments, scenarios }: Rule, id: string, code: string): boolean =>
  (deployments?.includes(id) ?? true) && (scenarios?.includes(code) ?? true);
