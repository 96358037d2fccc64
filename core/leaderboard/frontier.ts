import type { Metrics } from '../formats/summary.js';

/** Those that no other beats on both the `gain` (higher is better) and the `price` (lower is), cheapest first. */
export function frontierOf<T extends { metrics: Metrics }>(runs: T[], gain: string, price: string): T[] {
  const points = runs
    .flatMap((run) => {
      const [x, y] = [run.metrics[price], run.metrics[gain]];
      return x === undefined || y === undefined ? [] : [{ run, x, y }];
    })
    .sort((a, b) => a.x - b.x || b.y - a.y);
  const kept: typeof points = [];
  for (const point of points) {
    const last = kept.at(-1);
    if (!last || point.y > last.y || (point.y === last.y && point.x === last.x)) kept.push(point);
  }
  return kept.map(({ run }) => run);
}
