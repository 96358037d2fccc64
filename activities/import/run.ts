import type { DeploymentSummary, Metrics, Warning } from '../../core/formats/summary.js';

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
  isl: number;
  osl: number;
  concurrency?: number;
  rate?: number;
  metrics: Metrics;
  warnings?: Warning[];
}

export interface Importer {
  /** What its files look like, for the message that refuses another. */
  expects: string;
  recognises(text: string): boolean;
  /** Throws an `InputError` that names `file`, line and cause. */
  read(text: string, file: string): ImportedRun[];
}
