import { stringify } from 'csv-stringify/sync';
import type { Summary } from '../../../core/formats/summary.js';
import { metricNames } from '../../../core/metrics/table.js';
import { compareCodes } from '../../../core/order.js';
import { printable } from '../render.js';

const LEADING =
  'deployment scenario status verdict model framework version precision accelerator isl osl concurrency rate';

/** One row a result, one column a metric; a figure that was not measured is an empty cell. */
export function summaryCsv(summary: Summary): string {
  const deployments = new Map(summary.deployments.map((deployment) => [deployment.id, deployment]));
  const scenarios = new Map(summary.scenarios.map((scenario) => [scenario.code, scenario]));
  const measured = new Set(summary.results.flatMap(({ metrics }) => Object.keys(metrics)));
  const metrics = new Set([...metricNames.filter((name) => measured.has(name)), ...[...measured].sort(compareCodes)]);
  const rows = summary.results.map((result) => {
    const { isl, osl, concurrency, rate } = scenarios.get(result.scenario) ?? {};
    return {
      ...deployments.get(result.deployment),
      ...result,
      ...result.metrics,
      isl: isl?.mean,
      osl: osl && ('max' in osl ? osl.max : osl.mean),
      concurrency,
      rate,
      error: result.error,
      warnings: result.warnings.map(({ code }) => code).join(' '),
    } as Record<string, unknown>;
  });
  const columns = [...LEADING.split(' '), ...metrics, 'warnings', 'error'];
  // Rows are given as lists, since the library reads the dot in a metric's name as a path.
  return printable(
    stringify([columns, ...rows.map((row) => columns.map((name) => row[name]))], { escape_formulas: true }),
  );
}
