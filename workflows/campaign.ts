import { ApplicationFailure, CancellationScope, executeChild, workflowInfo } from '@temporalio/workflow';
import type { Outcome } from '../activities/report/activities.js';
import type { CampaignRef, LaneRef, Stop } from '../core/pipeline/refs.js';
import { anywhere, guard } from './activities.js';
import { troubleOf } from './failures.js';
import { host } from './host.js';
import { notifying } from './notify.js';
import { childOptions, guarded } from './scopes.js';

/** plan → one host workflow for each lane, side by side → judge answers → build report → notify */
export async function campaign(ref: CampaignRef): Promise<Outcome | undefined> {
  return notifying(ref, () => runEpoch(ref));
}

async function runEpoch(ref: CampaignRef): Promise<Outcome | undefined> {
  const stop = await guarded(
    () => guard().watchCampaign(ref),
    () => measure(ref),
  ).catch(stopFor);
  const { reason, message } = stop;
  if (reason === 'superseded') return undefined;
  return CancellationScope.nonCancellable(() => anywhere.buildReport(ref, { reason, message }));
}

async function measure(ref: CampaignRef): Promise<Stop> {
  const lanes = await anywhere.planCampaign(ref);
  // One lane's failure must not cut the others short.
  for (const outcome of await Promise.allSettled(lanes.map(runLane))) {
    if (outcome.status === 'rejected') throw outcome.reason;
  }
  await anywhere.judgeAnswers(ref);
  return { reason: 'finished' };
}

async function runLane(lane: LaneRef): Promise<void> {
  try {
    const workflowId = `${workflowInfo().workflowId}/${lane.lane}`;
    await executeChild(host, { ...childOptions, workflowId, args: [lane] });
  } catch (error) {
    const { kind, message } = troubleOf(error);
    if (kind === 'Cancelled' || kind === 'SupersededError') throw error;
    const remedy = kind === 'NoWorker' ? ` Start "seatrial worker" for the task queue ${lane.queue}, and resume.` : '';
    await anywhere.giveUp(lane, { message: message + remedy }).catch((second: unknown) => {
      throw kind === 'StoreRefusedError' ? error : second;
    });
  }
}

function stopFor(error: unknown): Stop {
  const { kind, message } = troubleOf(error);
  if (kind === 'Cancelled') return { reason: 'cancelled' };
  if (kind === 'SupersededError') return { reason: 'superseded' };
  throw ApplicationFailure.nonRetryable(message, kind);
}
