import { setTimeout as sleep } from 'node:timers/promises';
import type { CampaignRef } from '../../core/pipeline/refs.js';
import { stopRequest } from '../../store/control.js';
import { leaseMs } from '../provision/tenancy.js';
import { type Dependencies, openRun } from '../run.js';
import { firstInTheWay, locksOn } from '../supervise/locks.js';
import { repeat } from '../supervise/repeat.js';

export interface QualityActivities {
  /** Has stored answers judged. It comes after all measuring, and waits while another campaign loads the judge. */
  judgeAnswers(ref: CampaignRef): Promise<void>;
}

export const qualityActivities = ({ store, signal }: Dependencies): QualityActivities => ({
  async judgeAnswers(ref) {
    const run = await openRun(store, ref);
    if (!run.grid.scenarios.some(({ grader }) => grader?.kind === 'judge')) return;
    const { judgeCampaign, judgeOrigins } = await import('./judge.js');
    const locks = judgeOrigins(run.grid).flatMap((origin) => locksOn(run, '@judge', origin, true));
    const stopRenewing = repeat(leaseMs() / 5, () => Promise.allSettled(locks.map((lock) => lock.renew())));
    try {
      while (!(await stopRequest(run.control, run.epoch))) {
        if (!(await firstInTheWay(locks))) return await judgeCampaign(run, signal());
        await sleep(1000, undefined, { signal: signal() });
      }
    } finally {
      await stopRenewing();
      await Promise.all(locks.map((lock) => lock.release()));
    }
  },
});
