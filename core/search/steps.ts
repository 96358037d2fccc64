import type { Result } from '../formats/summary.js';
import type { Reading, Search } from './probe.js';

/** A load that was tried. When its confirming repeat does not meet the rules, that repeat speaks for it. */
export interface Tried {
  load: number;
  reading: Reading;
  result: Result;
  repeated: boolean;
}

/** The search stops when no more than this lies between a load that holds and one that does not. */
const RESOLUTION = 1.04;

/** Ends a search on a server whose behaviour keeps changing. */
const MOST_LOADS = 24;

const round = ({ axis }: Search, load: number): number =>
  axis === 'rate' ? Number(load.toPrecision(3)) : Math.round(load);

const bears = ({ reading }: Tried): boolean => reading === 'meets' || reading === 'light';

/** The heaviest load that was not too heavy, and those above it. `tried` is sorted by load. */
export function bracketOf(tried: Tried[]): { floor?: Tried; above: Tried[] } {
  // Falling short above a load that met the rules is no sign that still more load would help.
  const met = tried.findLastIndex(({ reading }) => reading === 'meets');
  const at = met >= 0 ? met : tried.findLastIndex(bears);
  return { floor: tried[at], above: tried.slice(at + 1) };
}

export function isNarrow({ axis }: Search, low: number, high: number): boolean {
  return (axis === 'rate' ? high : high - 1) <= low * RESOLUTION;
}

/** Halves the bracket on a log scale. The range's own ends are tried last: one is slow and the other may overload. */
function narrow(search: Search, floor?: Tried, ceiling?: Tried): number | undefined {
  const [low, high] = [floor?.load ?? search.min, ceiling?.load ?? search.max];
  if (!isNarrow(search, low, high)) {
    // A load that held once and then did not lies close to the limit.
    const close = Math.min(round(search, high / 1.03), search.axis === 'rate' ? high : high - 1);
    return ceiling?.repeated ? close : round(search, Math.sqrt(low * high));
  }
  if (!ceiling && floor?.load !== high) return high;
  return !floor && ceiling?.load !== low ? low : undefined;
}

/** The next load to try, or to try again; undefined when the search is over. */
export function nextStep(search: Search, tried: Tried[]): { load: number; again: boolean } | undefined {
  const { floor, above } = bracketOf(tried);
  const [ceiling, beyond] = above;
  const mayGoOn = tried.length < MOST_LOADS;
  const load = mayGoOn ? narrow(search, floor, ceiling) : undefined;
  if (load !== undefined) return { load, again: false };
  if (floor?.reading !== 'meets') return undefined;
  if (!floor.repeated) return { load: floor.load, again: true };
  // Halving never contradicts itself, so one unlucky trial would go unseen without a second failure close above.
  if (!mayGoOn || !ceiling || ceiling.load >= search.max || (beyond && beyond.load <= 2 * ceiling.load))
    return undefined;
  return { load: Math.min(search.max, round(search, 1.5 * ceiling.load)), again: false };
}
