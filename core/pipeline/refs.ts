// What Temporal's history carries: keys and cursors. Running workflows hold these, so add to them only.
import type { EndReason } from '../formats/campaign.js';

/** One `run` or `resume` of a campaign. */
export interface CampaignRef {
  campaign: string;
  epoch: number;
}

export interface LaneRef extends CampaignRef {
  lane: string;
  /** The task queue of the one worker that may do this lane's work; absent when any may. */
  queue?: string;
}

export interface NextTrial {
  deployment: string;
  scenario: string;
  repeat: number;
  /** Its place among the lane's slots. */
  cursor: number;
  /** The task queues of the workers that share its load, when it is split. */
  queues?: string[];
}

export interface Stop {
  /** `superseded`: a later epoch has taken over, and this one must write nothing more. */
  reason: EndReason | 'superseded';
  message?: string;
}
