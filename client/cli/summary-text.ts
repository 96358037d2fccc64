import { styleText } from 'node:util';
import { capacitiesOf, standingsOf } from '../../core/answer/capacity.js';
import { judgedResults, outcomeOf, standingOf, type Tone } from '../../core/answer/outcome.js';
import { clip } from '../../core/answer/phrases.js';
import { groupBy, seriesOf } from '../../core/answer/series.js';
import { workingPoints } from '../../core/answer/working-point.js';
import type { Result, Summary } from '../../core/formats/summary.js';
import { formatNumber, formatValue } from '../../core/metrics/format.js';
import { plain } from './output.js';
import { table } from './table.js';

const MAX_ROWS = 16;
const MAX_ITEMS = 5;

/** Each column shows the first of its metrics that was measured. The last ones give way when the terminal is narrow. */
const COLUMNS: Record<string, string>[] = [
  { 'throughput.output': 'tok/s', 'throughput.requests': 'req/s' },
  { 'ttft.p95': 'TTFT p95', 'e2e.p95': 'E2E p95' },
  { 'requests.failed': 'failed' },
  { 'cost.perMillionOutput': '$/1M out' },
  { 'tpot.p95': 'TPOT p95' },
  { 'e2e.p95': 'E2E p95' },
];

const colours = { pass: 'green', fail: 'red', inconclusive: 'yellow', none: 'dim' } as const satisfies Record<
  Tone,
  string
>;

type Style = (format: Parameters<typeof styleText>[0], text: string) => string;

function wrap(text: string, width: number, indent = ''): string {
  const lines = plain(text)
    .replace(/\s+/g, ' ')
    .match(new RegExp(`\\S.{0,${width - indent.length - 1}}(?= |$)|\\S+`, 'gu'));
  return (lines ?? []).map((line) => indent + line).join('\n');
}

/** All results when they are few; otherwise those that the answer rests on. */
function chosenResults(summary: Summary): Result[] {
  if (summary.results.length <= MAX_ROWS) return summary.results;
  const series = seriesOf(summary);
  const capacities = capacitiesOf(summary, series);
  const deciding = standingsOf(capacities).flatMap(({ tightest }) => [tightest.best, tightest.next]);
  const speed = ({ metrics }: Result): number => metrics['throughput.output'] ?? 0;
  const working = workingPoints(series, capacities)
    .map(({ result }) => result)
    .sort((a, b) => speed(b) - speed(a));
  const ranked = new Set([...deciding.flatMap((point) => point?.result ?? []), ...working, ...summary.results]);
  const kept = new Set([...ranked].slice(0, MAX_ROWS));
  return summary.results.filter((result) => kept.has(result));
}

function resultTable(summary: Summary, width: number, style: Style): string {
  const results = chosenResults(summary);
  const shown = results.some(({ verdict, status }) => verdict !== 'none' || status !== 'complete');
  const measured = (metric: string): boolean => results.some(({ metrics }) => metrics[metric]);
  const columns = [
    ...new Map(
      COLUMNS.flatMap((choices) =>
        Object.entries(choices)
          .filter(([metric]) => measured(metric))
          .slice(0, 1),
      ),
    ),
  ];
  if (!columns.length) return '';
  const figure = (metric: string, value?: number): string =>
    value === undefined ? '-' : metric.startsWith('throughput.') ? formatNumber(value) : formatValue(metric, value);
  const draw = (count: number): string[] => {
    const drawn = columns.slice(0, count);
    const rows = results.map((result) => [
      clip(result.scenario, width - 42),
      ...drawn.map(([metric]) => figure(metric, result.metrics[metric])),
      ...(shown ? [standingOf(result).text] : []),
    ]);
    const lines = table(['scenario', ...drawn.map(([, label]) => label), ...(shown ? ['verdict'] : [])], rows, 1).split(
      '\n',
    );
    return count > 2 && lines.some((line) => line.length > width - 2) ? draw(count - 1) : lines;
  };
  const [head = '', ...lines] = draw(columns.length);
  const body = results.flatMap((result, row) => {
    const { text, tone } = standingOf(result);
    const line = `  ${shown ? `${lines[row]?.slice(0, -text.length)}${style(colours[tone], text)}` : lines[row]}`;
    const opens = result.deployment !== results[row - 1]?.deployment;
    return opens ? [style('bold', plain(clip(result.deployment, width))), line] : [line];
  });
  const rest = summary.results.length - results.length;
  const more = rest ? [style('dim', `  and ${formatNumber(rest)} more in the report and summary.csv`)] : [];
  return [`  ${style('dim', head)}`, ...body, ...more].join('\n');
}

interface Finding {
  /** Findings of one kind are told once. */
  kind: string;
  text: string;
  where: string;
}

function findingsOf(summary: Summary): Record<string, Finding[]> {
  const several = summary.deployments.length > 1;
  const from = (results: Result[], pick: (result: Result) => Omit<Finding, 'where'>[]): Finding[] =>
    results.flatMap((result) =>
      pick(result).map((found) => ({ ...found, where: `${several ? `${result.deployment} ` : ''}${result.scenario}` })),
    );
  const lost = summary.deployments.flatMap(({ id, error }) => (error ? [{ kind: error, text: error, where: id }] : []));
  const told = new Set(lost.map(({ kind }) => kind));
  return {
    'Checks not passed': from(judgedResults(summary), ({ checks }) =>
      checks
        .filter(({ verdict }) => verdict !== 'pass')
        .map(({ rule, verdict, metric, value, reason }) => ({
          kind: `${rule} ${verdict}`,
          text:
            verdict === 'fail'
              ? `${rule} fails with ${formatValue(metric, value ?? 0)}.`
              : `${rule} is inconclusive. ${reason ?? ''}`,
        })),
    ),
    Errors: [
      ...lost,
      ...from(summary.results, ({ error }) => (error && !told.has(error) ? [{ kind: error, text: error }] : [])),
      ...from(summary.results, ({ error, failures }) =>
        (error ? [] : failures).map(({ kind, count, example }) => ({
          kind,
          text: `${formatNumber(count)} failed (${kind}): ${example}`,
        })),
      ),
    ],
    Warnings: from(summary.results, ({ warnings }) =>
      warnings.map(({ code, message }) => ({ kind: code, text: `${code}: ${message}` })),
    ),
  };
}

function findingsText(title: string, findings: Finding[], width: number, style: Style): string {
  const kinds = [...groupBy(findings, ({ kind }) => kind).values()];
  const items = kinds.slice(0, MAX_ITEMS).flatMap(([first, ...others]) => {
    // A server that died is quoted by its log's last lines.
    const [opening = '', ...log] = (first?.text ?? '').split('\n');
    const where = `in ${first?.where}${others.length ? `; likewise in ${formatNumber(others.length)} more` : ''}`;
    return [
      wrap(clip(opening, 500), width, '  '),
      ...log.slice(-8).map((line) => `    ${plain(clip(line, width - 4))}`),
      style('dim', wrap(where, width, '    ')),
    ];
  });
  const more = kinds.length > MAX_ITEMS ? [`  and ${formatNumber(kinds.length - MAX_ITEMS)} more in the report`] : [];
  return items.length ? [style('bold', title), ...items, ...more].join('\n') : '';
}

/** A campaign's closing screen: short whatever the number of results, and 80 to 100 columns wide. */
export function summaryText(
  summary: Summary,
  { isTTY, columns = 100 }: { isTTY?: boolean; columns?: number } = process.stdout,
): string {
  const width = Math.max(80, Math.min(100, columns));
  const style: Style = (format, text) =>
    isTTY && !process.env.NO_COLOR ? styleText(format, text, { validateStream: false }) : text;
  const { text, tone } = outcomeOf(summary);
  return [
    style('bold', wrap(clip(summary.question ?? summary.name, 500), width)),
    wrap(summary.answer, width),
    resultTable(summary, width, style),
    ...Object.entries(findingsOf(summary)).map(([title, findings]) => findingsText(title, findings, width, style)),
    style(colours[tone], wrap(`${text}. ${clip(summary.statusNote ?? '', 500)}`, width)),
  ]
    .filter(Boolean)
    .join('\n\n');
}
