import { controlKeys } from '../../store/control.js';
import { toJson } from '../../store/documents.js';
import type { Run } from '../run.js';
import { repeat } from './repeat.js';

const PULSE_MS = 4000;

/** Shows watchers, while `work` lasts, that a worker drives the epoch. A failed write is the work's to find. */
export async function withPulse<T>({ control, epoch }: Run, work: () => Promise<T>): Promise<T> {
  const beat = (): Promise<void> =>
    control.put(controlKeys.pulse(epoch), toJson({ formatVersion: 1, atMs: Date.now() }));
  beat().catch(() => {});
  const stop = repeat(PULSE_MS, beat);
  return work().finally(stop);
}
