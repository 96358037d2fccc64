import type { DeploymentSummary, Metrics, Warning } from '../../core/formats/summary.js';
import type { Scenario } from '../../core/grid/scenario.js';

export type Setup = Pick<
  DeploymentSummary,
  'model' | 'framework' | 'version' | 'precision' | 'params' | 'accelerator' | 'acceleratorCount'
>;

/** One measurement that another tool made. What its file does not say is absent. */
export interface ImportedRun {
  id: string;
  /** Where it stands in its file. */
  line?: number;
  setup: Setup;
  /** What measured it, with its version. */
  tool?: string;
  isl?: number;
  osl?: number;
  concurrency?: number;
  rate?: number;
  settings?: Partial<Pick<Scenario, 'modality' | 'streaming' | 'countTemplate' | 'arrival'>>;
  metrics: Metrics;
  /** Where its tool's definitions differ from ours. */
  notes?: string[];
  warnings?: Warning[];
}

export interface Importer {
  /** What its files look like, for the message that refuses another. */
  expects: string;
  recognises(text: string): boolean;
  /** Throws an `InputError` that names `file`, line and cause. */
  read(text: string, file: string): ImportedRun[];
}
