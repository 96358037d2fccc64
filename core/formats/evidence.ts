import type { Grade } from './quality.js';

/** What charts need beyond the summary. Drawn from records and telemetry; small, but for `grades`. */
export interface TrialEvidence {
  deployment: string;
  scenario: string;
  repeat: number;
  /** The trial's folder in the package. */
  path: string;
  /** Percentiles 0 to 100, one apart, in ms. */
  distributions: Partial<Record<'ttft' | 'tpot' | 'e2e', number[]>>;
  /** For `quality`: what became of each row. */
  grades?: Grade[];
  /** For `image`: the first few, as data URLs. */
  thumbnails?: string[];
  /** At most 60 equal buckets over the window. */
  timeline: {
    bucketS: number;
    /**
     * One value a bucket, null where nothing was read: `throughput.output`, `inFlight`, `failures`,
     * and telemetry by its metric name (`gpu.util`, `cpu.util`, `server.kvCache`, …).
     */
    series: Record<string, (number | null)[]>;
  };
}
