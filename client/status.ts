import { type Campaign, campaignSchema } from '../core/formats/campaign.js';
import {
  type Claim,
  closingSchema,
  type LaneProgress,
  laneProgressSchema,
  processMarkSchema,
  pulseSchema,
} from '../core/formats/control.js';
import { type Summary, summarySchema } from '../core/formats/summary.js';
import { isRunning } from '../infra/processes.js';
import { controlKeys, latestClaim } from '../store/control.js';
import { readAllJson, readJson } from '../store/documents.js';
import { isCampaignId } from '../store/ids.js';
import { controlOf, keys, packageOf } from '../store/layout.js';
import { unknownCampaign } from '../store/open.js';
import type { Store } from '../store/store.js';

export const SILENT_AFTER_MS = 30_000;

export interface CampaignStatus extends Pick<Campaign, 'id' | 'name' | 'createdAt'> {
  /**
   * Besides a summary's: `queued` until a worker takes it; `stalled` while its worker is silent but may return;
   * `interrupted` when nothing is left that would go on with it.
   */
  status: Summary['status'] | 'queued' | 'running' | 'stalled' | 'paused' | 'interrupted';
  verdict?: Summary['verdict'];
  epoch?: number;
  /** While it runs, `done` counts trials that were given up too; once it has ended, only those stored. */
  trials?: { done: number; total: number };
  timeLeftMs?: number;
  /** Once it has ended: why it is not complete, and whether a budget stopped it. */
  causes?: string[];
  overBudget?: boolean;
  /** Who holds the hosts and URLs that it waits for. */
  waitingFor?: string[];
  hosts: LaneProgress[];
  /** Where its package lies. */
  package: string;
}

export const isOpen = ({ status }: CampaignStatus): boolean => ['queued', 'running', 'stalled'].includes(status);

export async function readCampaign(store: Store, id: string): Promise<Campaign> {
  const campaign = isCampaignId(id) && (await readJson(packageOf(store, id), keys.campaign, campaignSchema));
  if (!campaign) throw unknownCampaign(store, id);
  return campaign;
}

export const lastPulseMs = async (control: Store, epoch: number): Promise<number | undefined> =>
  (await readJson(control, controlKeys.pulse(epoch), pulseSchema))?.atMs;

/** Whether a process of an embedded epoch lives; undefined when that cannot be seen from this machine. */
export async function ownerRuns(control: Store, claim: Claim): Promise<boolean | undefined> {
  if (claim.temporal !== 'embedded') return undefined;
  // Asked first: the claimant names the owner before it ends.
  const claimantRuns = isRunning(claim.claimant);
  const owners = await readAllJson(control, controlKeys.owners(claim.epoch), processMarkSchema);
  return owners.length === 0 || claimantRuns === undefined ? claimantRuns : owners.some(isRunning);
}

function timeLeftMs(hosts: LaneProgress[]): number | undefined {
  const busy = hosts.filter(({ done, total }) => done < total);
  if (busy.length === 0 || busy.some(({ measured }) => measured === 0)) return undefined;
  const left = busy.map((lane) => ((lane.total - lane.done - (lane.fraction ?? 0)) * lane.measuredMs) / lane.measured);
  return Math.round(Math.max(...left));
}

async function stateOf(
  control: Store,
  claim: Claim,
): Promise<Pick<CampaignStatus, 'status' | 'verdict' | 'trials' | 'causes' | 'overBudget'>> {
  // Asked first: an owner writes the closing before it ends.
  const runs = await ownerRuns(control, claim);
  const closing = await readJson(control, controlKeys.closing(claim.epoch), closingSchema);
  if (closing) {
    const { paused, status, verdict, trials, causes, overBudget } = closing;
    return { status: paused ? 'paused' : status, verdict, trials, causes, overBudget };
  }
  if (runs === false) return { status: 'interrupted' };
  const pulseMs = await lastPulseMs(control, claim.epoch);
  if (pulseMs === undefined && claim.temporal !== 'embedded') return { status: 'queued' };
  return { status: Date.now() - (pulseMs ?? claim.claimedAtMs) > SILENT_AFTER_MS ? 'stalled' : 'running' };
}

/** Read from the store alone, so it works with no worker and no Temporal. */
export async function campaignStatus(store: Store, id: string): Promise<CampaignStatus> {
  const { name, createdAt } = await readCampaign(store, id);
  const [pkg, control] = [packageOf(store, id), controlOf(store, id)];
  const known = { id, name, createdAt, package: pkg.locate('') };
  const claim = await latestClaim(control);
  if (!claim) {
    const summary = await readJson(pkg, keys.summary, summarySchema);
    return { ...known, status: summary?.status ?? 'interrupted', verdict: summary?.verdict, hosts: [] };
  }
  const state = await stateOf(control, claim);
  const hosts = await readAllJson(control, controlKeys.lanes(claim.epoch), laneProgressSchema);
  const sum = (part: 'done' | 'total'): number => hosts.reduce((total, lane) => total + lane[part], 0);
  const trials = hosts.length > 0 ? { done: sum('done'), total: sum('total') } : undefined;
  const status: CampaignStatus = { ...known, ...state, epoch: claim.epoch, trials: state.trials ?? trials, hosts };
  if (state.status !== 'running') return status;
  const waiting = hosts.flatMap(({ stage, detail }) =>
    stage === 'waiting' && detail ? [detail.slice('for '.length)] : [],
  );
  return { ...status, timeLeftMs: timeLeftMs(hosts), waitingFor: waiting.length > 0 ? waiting : undefined };
}
