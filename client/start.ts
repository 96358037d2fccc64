import type { LoadedPlan } from '../activities/plan/load.js';
import { InputError } from '../core/errors.js';
import type { Campaign } from '../core/formats/campaign.js';
import { version } from '../infra/paths.js';
import { sha256, toJson } from '../store/documents.js';
import { checkCampaignId, newCampaignId } from '../store/ids.js';
import { inputKey, keys, packageOf } from '../store/layout.js';
import type { Store } from '../store/store.js';
import { type Announce, claimEpoch, launchEpoch, prepareEpoch } from './epoch.js';

export interface StartOptions {
  id?: string;
  smoke?: boolean;
  /** Told what is being fetched. */
  announce?: Announce;
}

const taken = (id: string): InputError =>
  new InputError(`Campaign ${id} exists already. Choose another --id, or go on with "seatrial resume ${id}".`);

/** Stores a plan with its input files and starts its campaign. Returns the id. */
export async function startCampaign(store: Store, plan: LoadedPlan, options: StartOptions = {}): Promise<string> {
  const id = options.id === undefined ? newCampaignId(plan.grid.name) : checkCampaignId(options.id);
  const pkg = packageOf(store, id);
  if (await pkg.get(keys.campaign)) throw taken(id);
  await prepareEpoch(plan.grid, options.announce ?? (() => {}));

  for (const file of plan.files) await store.putFile(inputKey(file.sha256), file.path);
  const grid = toJson(plan.grid);
  const campaign: Campaign = {
    formatVersion: 1,
    id,
    name: plan.grid.name,
    createdAt: new Date().toISOString(),
    seatrialVersion: version,
    gridSha256: sha256(grid),
    smoke: options.smoke ?? false,
  };
  if (!(await pkg.putIfAbsent(keys.campaign, toJson(campaign)))) throw taken(id);
  await Promise.all([pkg.put(keys.grid, grid), pkg.put(keys.plan, plan.planYaml)]);
  if (await claimEpoch(store, id, 1, {})) await launchEpoch(store, id, 1);
  return id;
}
