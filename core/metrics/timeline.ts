import type { TrialEvidence } from '../formats/evidence.js';
import { tidy } from '../statistics/sample.js';
import type { Fold } from './fold.js';
import { OK } from './rows.js';
import { findQuantity } from './table.js';
import type { Gauges } from './telemetry.js';

const MAX_BUCKETS = 60;

/** Narrower buckets would show the sampler's rhythm and not the server's. */
const MIN_BUCKET_MS = 100;

export function timelineOf(fold: Fold, gauges: Gauges): TrialEvidence['timeline'] {
  const windowMs = fold.lastEndedMs - fold.firstSentMs;
  if (!(windowMs > 0)) return { bucketS: 0, series: {} };
  const count = Math.max(1, Math.min(MAX_BUCKETS, Math.floor(windowMs / MIN_BUCKET_MS)));
  const bucketMs = windowMs / count;
  const position = (atMs: number): number => (atMs - fold.firstSentMs) / bucketMs;
  const bucketOf = (atMs: number): number => Math.min(count - 1, Math.floor(position(atMs)));
  const zeros = (): number[] => new Array<number>(count).fill(0);

  const inFlight = zeros();
  const failures = zeros();
  fold.rows.each(({ sent, ended, flags }) => {
    const last = bucketOf(ended);
    for (let bucket = bucketOf(sent); bucket <= last; bucket++) {
      (inFlight[bucket] as number) += Math.min(bucket + 1, position(ended)) - Math.max(bucket, position(sent));
    }
    if (!(flags & OK)) (failures[last] as number)++;
  });

  const tokens = fold.tokens.buckets(fold.firstSentMs, bucketMs, count);
  const series: TrialEvidence['timeline']['series'] = {
    'throughput.output': tokens.map((inBucket) => tidy((inBucket * 1000) / bucketMs, 6)),
    inFlight: inFlight.map((mean) => tidy(mean, 4)),
    failures,
  };
  for (const [name, points] of Object.entries(gauges)) {
    if (!findQuantity(name)) continue;
    const sums = zeros();
    const counts = zeros();
    for (const { atMs, value } of points) {
      (sums[bucketOf(atMs)] as number) += value;
      (counts[bucketOf(atMs)] as number)++;
    }
    series[name] = counts.map((read, bucket) => (read ? tidy((sums[bucket] as number) / read, 4) : null));
  }
  return { bucketS: tidy(bucketMs / 1000), series };
}
