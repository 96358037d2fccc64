import type { Readings } from '../../formats/sample.js';
import { groupBy } from '../../group.js';
import { average, total } from '../readings.js';
import { type Find, type Series, valuesOf } from './series.js';

/** The ranks of one engine repeat each other; only `dp_rank` tells engines apart. */
const engineOf = ({ labels }: Series): string =>
  JSON.stringify(Object.entries(labels).filter(([key]) => key === 'dp_rank' || !key.endsWith('_rank')));

export function readSglang(find: Find): Readings {
  const perEngine = (name: string): number[] => {
    const series = find(`sglang:${name}`, `sglang_${name}`);
    // With priority scheduling, a gauge's series of no priority is the total of the others.
    const totals = name.endsWith('_total') ? [] : series.filter(({ labels }) => labels.priority === '');
    return [...groupBy(totals.length ? totals : series, engineOf).values()].map((ranks) =>
      Math.max(...valuesOf(ranks)),
    );
  };
  return {
    'server.kvCache': average(perEngine('token_usage').map((share) => share * 100)),
    'server.running': total(perEngine('num_running_reqs')),
    'server.waiting': total(perEngine('num_queue_reqs')),
    'server.preemptionsTotal': total(perEngine('num_retracted_requests_total')),
    'server.cacheQueriesTotal': total(perEngine('prompt_tokens_total')),
    'server.cacheHitsTotal': total(perEngine('cached_tokens_total')),
    'server.cacheHitRate': average(perEngine('cache_hit_rate')),
  };
}
