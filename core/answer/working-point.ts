import type { Capacity } from './capacity.js';
import { distortionOf, type Point, peakOf, type Series } from './series.js';

/** The load by which a series is best described: the heaviest that meets the rules, or else the fastest. */
export interface WorkingPoint extends Point {
  series: Series;
  /** False when it misses a rule or was distorted: no load to plan on. */
  sound: boolean;
}

export function workingPoints(all: Series[], capacities: Capacity[]): WorkingPoint[] {
  const bests = new Map(capacities.map(({ series, best }) => [series, best]));
  return all.flatMap((series) => {
    const best = bests.get(series);
    const point = best ?? peakOf(series.points);
    if (!point) return [];
    return [{ ...point, series, sound: Boolean(best ?? !bests.has(series)) && !distortionOf(point.result) }];
  });
}
