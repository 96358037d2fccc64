/** What a telemetry source can read. A name ending in `Total` is a counter that only grows. */
export interface Readings {
  /** Percent, MiB, W, °C, and 1 while throttled or shared with another program, else 0. */
  'gpu.util'?: number;
  'gpu.memory'?: number;
  'gpu.power'?: number;
  'gpu.temperature'?: number;
  'gpu.throttled'?: number;
  'gpu.shared'?: number;
  /** Percent of all cores, MiB, and MB/s. */
  'cpu.util'?: number;
  'ram.used'?: number;
  'net.rx'?: number;
  'net.tx'?: number;
  /** Percent full, and requests. */
  'server.kvCache'?: number;
  'server.running'?: number;
  'server.waiting'?: number;
  'server.preemptionsTotal'?: number;
  'server.cacheQueriesTotal'?: number;
  'server.cacheHitsTotal'?: number;
  /** A fraction, from servers that give only a gauge. */
  'server.cacheHitRate'?: number;
}

/** A line of a telemetry file. A reading that the source could not give is absent. */
export interface Sample {
  /** Epoch ms on the load generator's clock. */
  atMs: number;
  source: string;
  /** The GPU, for `gpu.` readings. Only the deployment's own GPUs are stored. */
  device?: string;
  values: Readings;
}
