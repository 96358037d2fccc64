import { continueAsNew, executeChild, workflowInfo } from '@temporalio/workflow';
import type { Tenure } from '../activities/provision/activities.js';
import type { LaneRef } from '../core/pipeline/refs.js';
import { cleanUp, firstContact, guard, inline, onLane } from './activities.js';
import { deployment } from './deployment.js';
import { troubleOf } from './failures.js';
import { childOptions, guarded, tidy } from './scopes.js';

/** How often in a row a host may be lost at the same trial. */
const MOST_LOSSES = 5;

interface Place {
  cursor: number;
  /** How often the host has been provisioned before. */
  turn: number;
  losses: number;
}

/** provision → each deployment in turn → release; and all over again if the machine is lost */
export async function host(lane: LaneRef, from: Place = { cursor: 0, turn: 0, losses: 0 }): Promise<void> {
  const next = await inline.nextTrial(lane, from.cursor);
  if (!next) return;
  if (from.turn === 0) await firstContact(lane).checkWorker(lane);
  const place = { cursor: next.cursor, turn: from.turn + 1, losses: next.cursor > from.cursor ? 0 : from.losses };
  try {
    const tenure = await onLane(lane).provisionHost(lane, { turn: place.turn, afterLoss: from.losses > 0 });
    if (!tenure) return;
    const finished = await guarded(
      () => guard(lane).holdHost(lane, tenure),
      () => runDeployments(lane, tenure, place, from.losses > 0 && Boolean(tenure.machine)),
    );
    if (finished) return;
    place.losses = 0;
  } catch (error) {
    if (troubleOf(error).kind !== 'HostLostError' || ++place.losses > MOST_LOSSES) throw error;
  } finally {
    // Also when provisioning failed: it may have made a machine first.
    await tidy(() => cleanUp(lane, 60).releaseHost(lane, place.turn));
  }
  await continueAsNew<typeof host>(lane, place);
}

/** False when history has grown long before the end. */
async function runDeployments(lane: LaneRef, tenure: Tenure, place: Place, afterLoss: boolean): Promise<boolean> {
  for (let restart = afterLoss; !workflowInfo().continueAsNewSuggested; restart = false) {
    const next = await inline.nextTrial(lane, place.cursor);
    if (!next) return true;
    const workflowId = `${workflowInfo().workflowId}/${next.deployment}`;
    const args: Parameters<typeof deployment> = [lane, tenure, next, { restart }];
    const cursor = await executeChild(deployment, { ...childOptions, workflowId, args });
    if (cursor === undefined) return true;
    place.cursor = cursor;
  }
  return false;
}
