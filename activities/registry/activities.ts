import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { InputError, PermanentError, type Problem } from '../../core/errors.js';
import { closingSchema, pulseSchema } from '../../core/formats/control.js';
import { summarySchema } from '../../core/formats/summary.js';
import { targetProblems } from '../../core/notify/target.js';
import { pathText } from '../../core/plan/mistakes.js';
import { controlKeys, latestClaim, readClaim } from '../../store/control.js';
import { readJson, requireJson, toJson } from '../../store/documents.js';
import { isCampaignId, newCampaignId } from '../../store/ids.js';
import { controlOf, keys, packageOf } from '../../store/layout.js';
import type { Store } from '../../store/store.js';
import type { Outcome } from '../report/activities.js';
import type { Dependencies } from '../run.js';
import { newClaim, storeCampaign } from './submit.js';

const POLL_MS = 1000;
const GIVEN_UP_AFTER_MS = 3_600_000;

const requestSchema = z.strictObject({
  plan: z.string(),
  inputs: z.record(z.string(), z.union([z.string(), z.number(), z.boolean()])).nullish(),
  id: z.string().refine(isCampaignId, 'Use up to 128 letters, digits, ".", "_" and "-".').nullish(),
});
export type PlanRequest = z.infer<typeof requestSchema>;

/** Fixed by the workflow, so that a retry stores the same campaign. */
interface Occasion {
  atMs: number;
  token: string;
}

type Submission = { campaign: string; workflowId: string } | { refused: Problem[] };

export interface RegistryActivities {
  /** Stores a campaign of a registered plan and claims its first epoch. */
  submitPlan(request: PlanRequest, occasion: Occasion): Promise<Submission>;
  /** Waits for the end of a campaign that a `resume` or `cancel` has taken over. Undefined if none has. */
  awaitSuccessor(campaign: string): Promise<Outcome | undefined>;
}

async function submit(store: Store, request: unknown, { atMs, token }: Occasion): Promise<Submission> {
  const { data, error } = requestSchema.safeParse(request);
  if (error) {
    const issues = error.issues.slice(0, 20);
    throw new InputError(issues.map(({ path, message }) => ({ path: pathText(path.map(String)), message })));
  }
  const { loadRegistered } = await import('./load.js');
  const plan = await loadRegistered(store, data.plan, data.inputs ?? {});
  const unreachable = targetProblems(plan.grid.notify, process.env);
  if (unreachable.length > 0) throw new InputError(unreachable);
  const id = data.id ?? newCampaignId(data.plan, new Date(atMs)).slice(0, -4) + token.slice(0, 4);
  const control = controlOf(store, id);
  if (await storeCampaign(store, plan, { id, createdAt: new Date(atMs).toISOString(), smoke: false })) {
    await control.putIfAbsent(controlKeys.claim(1), toJson(newClaim(id, 1, true, token)));
    const claim = await readClaim(control, 1);
    if (claim.token === token) return { campaign: id, workflowId: claim.workflowId };
  }
  throw new InputError([{ path: 'id', message: `Campaign ${id} exists already.` }]);
}

export const registryActivities = ({ store, signal }: Dependencies): RegistryActivities => ({
  submitPlan: (request, occasion) =>
    submit(store, request, occasion).catch((error: unknown) => {
      if (error instanceof InputError) return { refused: error.problems };
      throw error;
    }),

  async awaitSuccessor(id) {
    const control = controlOf(store, id);
    for (; ; await sleep(POLL_MS, undefined, { signal: signal() })) {
      const claim = await latestClaim(control);
      if (!claim || claim.epoch === 1) return undefined;
      const closing = await readJson(control, controlKeys.closing(claim.epoch), closingSchema);
      if (closing) {
        const pkg = packageOf(store, id);
        const { status, verdict, judgement } = await requireJson(pkg, keys.summary, summarySchema);
        return {
          id,
          status,
          verdict,
          regressed: judgement?.comparison?.verdict === 'regressed',
          package: pkg.locate(''),
        };
      }
      const pulse = await readJson(control, controlKeys.pulse(claim.epoch), pulseSchema);
      if (Date.now() - (pulse?.atMs ?? claim.claimedAtMs) > GIVEN_UP_AFTER_MS) {
        throw new PermanentError(`Campaign ${id} was resumed elsewhere, and has been silent there for an hour.`);
      }
    }
  },
});
