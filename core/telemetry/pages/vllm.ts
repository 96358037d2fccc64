import type { Readings } from '../../formats/sample.js';
import { average, total } from '../readings.js';
import { type Find, percentsOf, valuesOf } from './series.js';

/** Each data-parallel engine has series of its own. */
export function readVllm(find: Find): Readings {
  const named = (...names: string[]) => find(...names.map((name) => `vllm:${name}`));
  const sum = (...names: string[]) => total(valuesOf(named(...names)));
  return {
    'server.kvCache': average(percentsOf(named('kv_cache_usage_perc', 'gpu_cache_usage_perc'))),
    'server.running': sum('num_requests_running'),
    'server.waiting': sum('num_requests_waiting'),
    'server.preemptionsTotal': sum('num_preemptions_total'),
    'server.cacheQueriesTotal': sum('prefix_cache_queries_total', 'gpu_prefix_cache_queries_total'),
    'server.cacheHitsTotal': sum('prefix_cache_hits_total', 'gpu_prefix_cache_hits_total'),
    'server.cacheHitRate': average(valuesOf(named('gpu_prefix_cache_hit_rate'))),
  };
}
