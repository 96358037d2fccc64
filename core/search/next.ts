import type { Result, SearchSummary } from '../formats/summary.js';
import type { Scenario } from '../grid/scenario.js';
import { formatShare } from '../metrics/format.js';
import { obstacleOf, probeOf, readingOf, type Search } from './probe.js';
import { bracketOf, isNarrow, nextStep, type Tried } from './steps.js';

type Conclusion = Omit<SearchSummary, 'deployment'>;

function searchIn({ code, search }: Scenario): Search {
  if (!search) throw new Error(`${code} is no search.`);
  return search;
}

/** Latencies count successes only, so a server that turns its overload away meets a latency rule at any load. */
function sheddingAt({ result }: Tried): string {
  const { errorRate = 0 } = result.metrics;
  return errorRate > 0.01 ? ` (where ${formatShare(errorRate)} of requests failed)` : '';
}

function judge(search: Search, tried: Tried[]): Pick<Conclusion, 'outcome' | 'message'> {
  const name = (load: number): string => (search.axis === 'rate' ? `${load} requests/s` : `concurrency ${load}`);
  const at = ({ load, result, repeated }: Tried): string =>
    `${name(load)}${repeated ? ', tried again' : ''}, ${obstacleOf(result)}.`;
  const { floor, above } = bracketOf(tried);
  const [ceiling] = above;

  if (floor?.reading !== 'meets') {
    const seen = [floor, ceiling].flatMap((one) => (one ? `At ${at(one)}` : [])).join(' ');
    const range = `from ${search.min} to ${search.max}`;
    if (ceiling?.reading === 'unknown') {
      return { outcome: 'inconclusive', message: `No load ${range} was shown to meet the rules. ${seen}` };
    }
    const message = `No load ${range} meets the rules. ${seen}`;
    if (!ceiling) return { outcome: 'above-range', message: `${message} A heavier one might: raise max.` };
    return { outcome: 'below-range', message };
  }

  const holds = `The rules hold at ${name(floor.load)}${sheddingAt(floor)}`;
  const dip = tried.find(({ load, reading }) => load < floor.load && reading === 'heavy');
  if (dip) {
    const advice = 'The curve is not monotonic, so do not count on every lighter load: measure a grid with repeats.';
    return { outcome: 'not-monotonic', message: `${holds}, but at ${at(dip)} ${advice}` };
  }
  if (!ceiling) {
    return {
      outcome: 'above-range',
      message: `${holds}, the top of the range, so the limit lies above it: raise max.`,
    };
  }
  if (ceiling.reading === 'unknown' || !isNarrow(search, floor.load, ceiling.load)) {
    return { outcome: 'inconclusive', message: `${holds}, but the limit may lie higher. At ${at(ceiling)}` };
  }
  return { outcome: 'found', message: `${holds}, confirmed by a repeat. At ${at(ceiling)}` };
}

/**
 * Decides a search again from its stored results, and names the next scenario to measure or concludes. It keeps no
 * state, so it goes on after any interruption. A result that is undefined or `skipped` is yet to be measured.
 */
export async function nextProbe(
  scenario: Scenario,
  resultOfProbe: (probe: Scenario) => Promise<Result | undefined>,
): Promise<{ probe: Scenario } | { done: Conclusion }> {
  const search = searchIn(scenario);
  const about = { search: scenario.code, axis: search.axis };
  let tried: Tried[] = [];
  for (let step = nextStep(search, tried); step; step = nextStep(search, tried)) {
    const { load, again } = step;
    const probe = probeOf(scenario, search.axis, load, again);
    const result = await resultOfProbe(probe);
    if (!result || result.status === 'skipped') return { probe };
    if (!result.checks.length) {
      return {
        done: { ...about, outcome: 'inconclusive', message: 'No success rule applies, so there is no limit to find.' },
      };
    }
    const latest = { load, result, reading: readingOf(result), repeated: again };
    tried = [...tried.filter((earlier) => earlier.load !== load), latest].sort((a, b) => a.load - b.load);
  }
  const { floor } = bracketOf(tried);
  const best = floor?.reading === 'meets' && {
    best: floor.load,
    scenario: probeOf(scenario, search.axis, floor.load).code,
  };
  return { done: { ...about, ...best, ...judge(search, tried) } };
}

export function unfinishedSearch(scenario: Scenario, probes: number): Conclusion {
  const message = probes ? `The search stopped unfinished at probe ${probes}.` : 'The search did not begin.';
  return { search: scenario.code, axis: searchIn(scenario).axis, outcome: 'unfinished', message };
}
