import { ApplicationFailure, isCancellation, TimeoutFailure } from '@temporalio/workflow';
import { type FinalFailure, finalFailures } from '../core/pipeline/errors.js';

export interface Trouble {
  /** `NoWorker`: nobody serves a pinned queue. `Passing`: a worker, the store or a link was away. */
  kind: FinalFailure | 'Cancelled' | 'NoWorker' | 'Passing';
  message: string;
}

export function troubleOf(error: unknown): Trouble {
  if (isCancellation(error)) return { kind: 'Cancelled', message: 'Cancelled.' };
  if (error instanceof ApplicationFailure) {
    return { kind: finalFailures.find((kind) => kind === error.type) ?? 'Passing', message: error.message };
  }
  if (error instanceof TimeoutFailure) {
    return error.timeoutType === 'SCHEDULE_TO_START'
      ? { kind: 'NoWorker', message: 'Its worker is not running.' }
      : { kind: 'Passing', message: 'The worker went silent.' };
  }
  if (error instanceof Error && error.cause) return troubleOf(error.cause);
  return { kind: 'Passing', message: error instanceof Error ? error.message : String(error) };
}
