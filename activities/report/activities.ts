import type { Ending } from '../../core/formats/campaign.js';
import type { Summary } from '../../core/formats/summary.js';
import { SupersededError } from '../../core/pipeline/errors.js';
import type { CampaignRef } from '../../core/pipeline/refs.js';
import { isSuperseded } from '../../store/control.js';
import { type Dependencies, openRun } from '../run.js';
import { closeEpoch } from '../supervise/close.js';
import { withPulse } from '../supervise/pulse.js';

/** What the campaign workflow returns. */
export interface Outcome extends Pick<Summary, 'id' | 'status' | 'verdict'> {
  /** Whether `compareTo` found a regression. */
  regressed: boolean;
  /** Where the package lies. */
  package: string;
}

export interface ReportActivities {
  buildReport(ref: CampaignRef, end: Pick<Ending, 'reason' | 'message'>): Promise<Outcome>;
}

export const reportActivities = ({ store }: Dependencies): ReportActivities => ({
  async buildReport(ref, end) {
    const run = await openRun(store, ref);
    if (await isSuperseded(run.control, run.epoch)) throw new SupersededError('The campaign was resumed elsewhere.');
    const { id, status, verdict, judgement } = await withPulse(run, () => closeEpoch(run, end));
    return {
      id,
      status,
      verdict,
      regressed: judgement?.comparison?.verdict === 'regressed',
      package: run.pkg.locate(''),
    };
  },
});
