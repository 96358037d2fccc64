import type { SearchSummary } from '../formats/summary.js';
import { groupBy } from '../group.js';
import { type Findings, type Point, qualityRank, type Series } from './series.js';
import { speedIn, unitCostIn } from './yields.js';

/** How far one series goes within the success rules. Only measured loads are named. */
export interface Capacity {
  series: Series;
  /** The heaviest load of the first unbroken run that meets the rules. */
  best?: Point;
  /** Where that run begins, when a lighter load did not meet them. */
  from?: Point;
  /** What ends the run; with no `best`, the lightest load that was judged. */
  next?: Point;
  /** Metrics that `best` was held to and `next` was not, when that is why the run ends. */
  unheld?: string[];
  search?: SearchSummary;
}

export const passes = ({ result }: Point): boolean => result.status === 'complete' && result.verdict === 'pass';
const metricsOf = ({ result }: Point): string[] => result.checks.map(({ metric }) => metric);

function searched(series: Series, search: SearchSummary): Capacity {
  const best = series.points.find(({ result }) => result.scenario === search.scenario);
  const next = series.points.find((point) => (point.load ?? 0) > (best?.load ?? 0) && !passes(point));
  return { series, best, next, search };
}

function swept(series: Series): Capacity {
  const points = series.points.filter(({ result }) => result.checks.length || result.status !== 'complete');
  // A rule narrowed by `where` says nothing of other loads, so passing the rest there proves no capacity.
  const doubted = new Set<string>();
  const start = points.findIndex((point) => {
    for (const { metric, verdict } of point.result.checks) if (verdict !== 'pass') doubted.add(metric);
    return passes(point) && [...doubted].every((metric) => metricsOf(point).includes(metric));
  });
  let best = points[start];
  if (!best) return { series, next: points.find(({ result }) => result.status !== 'skipped') ?? points[0] };
  const from = start > 0 ? best : undefined;
  for (const next of points.slice(start + 1)) {
    if (!passes(next)) return { series, best, from, next };
    const held = metricsOf(next);
    const unheld = [...new Set(metricsOf(best))].filter((metric) => !held.includes(metric));
    if (unheld.length) return { series, best, from, next, unheld };
    best = next;
  }
  return { series, best, from };
}

/** One for each series; none when no rule was checked at all. */
export function capacitiesOf(findings: Findings, all: Series[]): Capacity[] {
  if (!findings.results.some(({ checks }) => checks.length)) return [];
  const searches = new Map(findings.searches?.map((search) => [`${search.deployment}/${search.search}`, search]));
  return all
    .filter(({ points }) => points.some(({ result }) => result.checks.length || result.status !== 'complete'))
    .map((series) => {
      const search = searches.get(`${series.deployment}/${series.search}`);
      return search ? searched(series, search) : swept(series);
    });
}

/** A deployment over all its request shapes. */
export interface Standing {
  deployment: string;
  capacities: Capacity[];
  /** Those with a `best`. */
  met: Capacity[];
  /** The one that the answer quotes: of those met, the lightest `best`. */
  tightest: Capacity;
}

const loadOf = ({ best }: Capacity): number => (best ? (best.load ?? 1) : 0);
const speedOf = ({ best }: Capacity): number => speedIn(best?.result.metrics);
const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);

/** Best first: by the rules on quality, then most shapes met, heaviest loads, lowest cost and highest throughput. */
export function standingsOf(capacities: Capacity[]): Standing[] {
  const heaviest = new Map<string, number>();
  for (const capacity of capacities) {
    const { shape } = capacity.series;
    heaviest.set(shape, Math.max(heaviest.get(shape) ?? 0, loadOf(capacity)));
  }
  const scored = [...groupBy(capacities, ({ series }) => series.deployment)].flatMap(([deployment, own]) => {
    const met = own.filter(({ best }) => best);
    const alike = met.filter(({ series }) => series.axis === met[0]?.series.axis);
    const tightest =
      alike.toSorted(
        (a, b) => loadOf(a) - loadOf(b) || Number(!a.next) - Number(!b.next) || speedOf(a) - speedOf(b),
      )[0] ?? own[0];
    const score = [
      met[0] ? qualityRank(met[0].series) : -1,
      met.length,
      sum(met.map((capacity) => loadOf(capacity) / (heaviest.get(capacity.series.shape) ?? 1))),
      -sum(met.map(({ best }) => unitCostIn(best?.result.metrics) ?? Number.POSITIVE_INFINITY)),
      sum(met.map(speedOf)),
      own.filter(({ next }) => next?.result.verdict === 'inconclusive').length,
      own.filter(({ next }) => next?.result.status === 'complete').length,
    ];
    return tightest ? [{ standing: { deployment, capacities: own, met, tightest }, score }] : [];
  });
  const ahead = (a: number[], b: number[]): number => a.map((value, i) => (b[i] ?? 0) - value).find(Boolean) ?? 0;
  return scored.sort((a, b) => ahead(a.score, b.score)).map(({ standing }) => standing);
}
