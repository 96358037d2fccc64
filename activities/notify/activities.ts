import { missedNotice, troubleNotice } from '../../core/notify/notice.js';
import type { CampaignRef } from '../../core/pipeline/refs.js';
import { readClaim } from '../../store/control.js';
import { findRegistered, scheduleKeys } from '../../store/plans.js';
import { type Dependencies, openRun } from '../run.js';
import { campaignOutbox, deliver, fileNotices, unsent } from './outbox.js';

const TRY_MS = 20_000;

export interface Post {
  /** Keys of letters in the store. */
  letters: string[];
  /** The worker serves this campaign alone, and ends with its workflow. */
  ownWorker?: boolean;
}

export interface NotifyActivities {
  /** What a campaign has yet to tell. `cause`: its workflow is failing, which is told too. */
  unsentNotices(ref: CampaignRef, cause?: string): Promise<Post>;
  /** Files the notices of a scheduled run that is refused for a `cause`, or else has been taken too late. */
  reportUnstarted(plan: string, runId: string, cause?: string): Promise<Post>;
  sendNotice(key: string): Promise<void>;
}

export const notifyActivities = ({ store }: Dependencies): NotifyActivities => ({
  async unsentNotices(ref, cause) {
    const { grid, control, campaign, epoch } = await openRun(store, ref);
    if (!grid.notify) return { letters: [] };
    const { workflowId, temporal } = await readClaim(control, epoch);
    const outbox = campaignOutbox(campaign);
    if (cause) await fileNotices(store, outbox, grid.notify, [troubleNotice(grid.name, workflowId, cause, campaign)]);
    return { letters: await unsent(store, outbox), ownWorker: temporal === 'embedded' };
  },

  async reportUnstarted(plan, runId, cause) {
    if (!cause) await store.put(scheduleKeys.late(plan) + runId, new Date().toISOString());
    const notice = cause ? troubleNotice(plan, runId, cause) : missedNotice(plan, runId, 'late');
    const targets = (await findRegistered(store, plan))?.notify;
    return { letters: await fileNotices(store, scheduleKeys.outbox(plan), targets, [notice]) };
  },

  async sendNotice(key) {
    const trouble = await deliver(store, key, TRY_MS);
    if (trouble) throw new Error(trouble);
  },
});
