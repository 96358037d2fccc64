import { setTimeout as sleep } from 'node:timers/promises';
import type { CampaignRef, Stop } from '../../core/pipeline/refs.js';
import { controlKeys, isSuperseded, stopRequest } from '../../store/control.js';
import { toJson } from '../../store/documents.js';
import { type Dependencies, openRun } from '../run.js';
import { openBudget } from './budget.js';

const POLL_MS = 500;
const PULSE_MS = 4000;

export interface SuperviseActivities {
  /** Runs beside the whole epoch, and returns when it must stop at once. */
  watchCampaign(ref: CampaignRef): Promise<Stop>;
}

export const superviseActivities = ({ store, signal }: Dependencies): SuperviseActivities => ({
  async watchCampaign(ref) {
    const run = await openRun(store, ref);
    const overBudget = await openBudget(run);
    let pulsedMs = 0;
    for (;;) {
      if (await isSuperseded(run.control, run.epoch)) return { reason: 'superseded' };
      if ((await stopRequest(run.control, run.epoch)) === 'cancelled') return { reason: 'cancelled' };
      const message = await overBudget();
      if (message) return { reason: 'budget', message };
      if (Date.now() - pulsedMs > PULSE_MS) {
        pulsedMs = Date.now();
        // A store that refuses writes fails the work itself, which names the cause.
        run.control.put(controlKeys.pulse(run.epoch), toJson({ formatVersion: 1, atMs: pulsedMs })).catch(() => {});
      }
      await sleep(POLL_MS, undefined, { signal: signal() });
    }
  },
});
