import { describeProblem, PermanentError } from '../../core/errors.js';
import { localWorkerSchema } from '../../core/formats/control.js';
import type { Setback } from '../../core/formats/trial.js';
import { isRented } from '../../core/grid/host.js';
import { targetProblems } from '../../core/notify/target.js';
import { isLoopback, type Lane } from '../../core/pipeline/lanes.js';
import type { CampaignRef, LaneRef, NextTrial } from '../../core/pipeline/refs.js';
import { controlKeys, stopRequest } from '../../store/control.js';
import { requireJson, toJson } from '../../store/documents.js';
import { inputKey, keys } from '../../store/layout.js';
import { assertCurrent, type Dependencies, laneOf, openRun, type Run } from '../run.js';
import { findNextTrial } from '../supervise/next-trial.js';
import { showProgress } from '../supervise/progress.js';
import { reopenUnfinished } from '../supervise/reopen.js';

/** What was given up: a scenario, a deployment, or with neither, all that the lane has left. */
export interface GivenUp {
  deployment?: string;
  scenario?: string;
  message: string;
}

export interface PlanActivities {
  /** Splits the campaign into lanes, and says on which worker each must run. */
  planCampaign(ref: CampaignRef): Promise<LaneRef[]>;
  /** Undefined when the lane is finished or paused. */
  nextTrial(lane: LaneRef, cursor: number): Promise<NextTrial | undefined>;
  giveUp(lane: LaneRef, what: GivenUp): Promise<void>;
}

function workerFor(run: Run, lane: Lane, chosen: string): string | undefined {
  const spec = lane.host ? run.grid.hosts[lane.host] : undefined;
  if (spec?.provider === 'worker') return spec.worker ?? lane.name;
  const here = lane.name === 'local' || spec?.provider === 'local' || lane.origins.some(isLoopback);
  return here || (spec && isRented(spec)) ? chosen : undefined;
}

/** On a cluster, `local` stays the worker that first took the campaign, in every epoch. */
async function localWorker({ control }: Run, worker: string): Promise<string> {
  await control.putIfAbsent(controlKeys.localWorker, toJson({ formatVersion: 1, worker }));
  return (await requireJson(control, controlKeys.localWorker, localWorkerSchema)).worker;
}

async function unfinishedDeployments(run: Run, lane: Lane): Promise<string[]> {
  const unfinished: string[] = [];
  for (let next = await findNextTrial(run, lane, 0); next; ) {
    const { deployment } = next;
    unfinished.push(deployment);
    next = await findNextTrial(run, lane, lane.slots.findLastIndex((slot) => slot.deployment === deployment) + 1);
  }
  return unfinished;
}

/** Grading is a function of the package alone, so the package holds the questions and their answers. */
async function packDatasets({ store, pkg, grid }: Run): Promise<void> {
  const datasets = grid.scenarios.flatMap(({ modality, dataset }) => (modality === 'quality' && dataset?.sha256) || []);
  for (const key of new Set(datasets.map(inputKey))) {
    const content = await store.get(key);
    if (content) await pkg.put(key, content);
  }
}

export const planActivities = ({ store, worker, queueOf }: Dependencies): PlanActivities => ({
  async planCampaign(ref) {
    const run = await openRun(store, ref);
    await assertCurrent(run);
    await packDatasets(run);
    const [unreachable] = targetProblems(run.grid.notify, process.env);
    if (unreachable) throw new PermanentError(`On worker ${worker}: ${describeProblem(unreachable)}`);
    const flaws = run.epoch > 1 ? await reopenUnfinished(run.pkg) : [];
    for (const [index, { name }] of run.lanes.entries()) {
      showProgress(run, name, { stage: 'plan' });
      if (index === 0) for (const flaw of flaws) showProgress(run, name, { event: `Measuring again: ${flaw}` });
    }
    const local = queueOf ? await localWorker(run, worker) : worker;
    return run.lanes.map((lane) => {
      const pinned = workerFor(run, lane, local);
      return { campaign: run.campaign, epoch: run.epoch, lane: lane.name, queue: pinned && queueOf?.(pinned) };
    });
  },

  async nextTrial(ref, cursor) {
    const run = await openRun(store, ref);
    const lane = laneOf(run, ref);
    const found = await findNextTrial(run, lane, cursor);
    showProgress(run, lane.name, { done: found?.done ?? lane.trials, fraction: undefined });
    if (!found || (await stopRequest(run.control, run.epoch))) return undefined;
    const { done: _, ...next } = found;
    return { ...next, queues: queueOf && lane.slots[next.cursor]?.scenario.loadWorkers?.map(queueOf) };
  },

  async giveUp(ref, { deployment, scenario, message }) {
    const run = await openRun(store, ref);
    await assertCurrent(run);
    const setback = toJson({ formatVersion: 1, epoch: run.epoch, message } satisfies Setback);
    for (const id of deployment ? [deployment] : await unfinishedDeployments(run, laneOf(run, ref))) {
      await run.pkg.put(scenario ? keys.scenarioSetback(id, scenario) : keys.deploymentSetback(id), setback);
    }
    const subject = [deployment ?? `host ${ref.lane}`, scenario].filter(Boolean).join(' ');
    await showProgress(run, ref.lane, { event: `✗ ${subject}: ${message}` });
  },
});
