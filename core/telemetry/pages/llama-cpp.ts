import type { Readings } from '../../formats/sample.js';
import { average, total } from '../readings.js';
import { type Find, percentsOf, valuesOf } from './series.js';

export function readLlamaCpp(find: Find): Readings {
  return {
    'server.kvCache': average(percentsOf(find('llamacpp:kv_cache_usage_ratio'))),
    'server.running': total(valuesOf(find('llamacpp:requests_processing'))),
    'server.waiting': total(valuesOf(find('llamacpp:requests_deferred'))),
  };
}
