import { setTimeout as sleep } from 'node:timers/promises';
import type { CampaignRef, Stop } from '../../core/pipeline/refs.js';
import { isSuperseded, stopRequest } from '../../store/control.js';
import { type Dependencies, openRun, type Run } from '../run.js';
import { openBudget } from './budget.js';
import { withPulse } from './pulse.js';

const POLL_MS = 500;

export interface SuperviseActivities {
  /** Runs beside the whole epoch, and returns when it must stop at once. */
  watchCampaign(ref: CampaignRef): Promise<Stop>;
}

async function nextStop(run: Run, signal: AbortSignal): Promise<Stop> {
  const overBudget = await openBudget(run);
  for (; ; await sleep(POLL_MS, undefined, { signal })) {
    if (await isSuperseded(run.control, run.epoch)) return { reason: 'superseded' };
    if ((await stopRequest(run.control, run.epoch)) === 'cancelled') return { reason: 'cancelled' };
    const message = await overBudget();
    if (message) return { reason: 'budget', message };
  }
}

export const superviseActivities = ({ store, signal }: Dependencies): SuperviseActivities => ({
  async watchCampaign(ref) {
    const run = await openRun(store, ref);
    return withPulse(run, () => nextStop(run, signal()));
  },
});
