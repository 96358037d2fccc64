import type { Readings } from '../../formats/sample.js';
import { total, withoutAbsent } from '../readings.js';
import { type Find, valuesOf } from './series.js';
import { readSglang } from './sglang.js';
import { readVllm } from './vllm.js';

/** A worker's page passes on its engine's own series. */
export const readDynamoWorker = (find: Find): Readings => ({ ...readSglang(find), ...withoutAbsent(readVllm(find)) });

/** The frontend sees the same requests as the workers, and counts one as queued until its first token. */
export function readDynamoFrontend(find: Find): Readings {
  const active = total(valuesOf(find('dynamo_frontend_active_requests', 'dynamo_frontend_inflight_requests')));
  const queued = total(valuesOf(find('dynamo_frontend_queued_requests')));
  return {
    'server.running': active === undefined ? undefined : Math.max(0, active - (queued ?? 0)),
    'server.waiting': queued,
  };
}
