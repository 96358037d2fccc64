import { isAbsolute } from 'node:path';
import { InputError } from '../../core/errors.js';
import { type Summary, summarySchema } from '../../core/formats/summary.js';
import type { Grid } from '../../core/grid/grid.js';
import { DamagedError, readJson } from '../../store/documents.js';
import { folderStore } from '../../store/folder.js';
import { isCampaignId } from '../../store/ids.js';
import { keys, packageOf } from '../../store/layout.js';
import type { Store } from '../../store/store.js';

/** In a campaign's control folder: a copy of the summary that `compareTo` names, which any worker can read. */
export const REFERENCE = 'reference.json';

export const badReference = (message: string): InputError => new InputError([{ path: 'compareTo', message }]);

/** The summary of a stored campaign, or of a package at an absolute path. */
export async function readReference(store: Store, idOrDir: string): Promise<Summary> {
  const pkg = isAbsolute(idOrDir) ? folderStore(idOrDir) : isCampaignId(idOrDir) && packageOf(store, idOrDir);
  const summary =
    pkg &&
    (await readJson(pkg, keys.summary, summarySchema).catch((error: unknown) => {
      throw error instanceof DamagedError ? badReference(error.message) : error;
    }));
  if (summary) return summary;
  throw badReference(`${idOrDir} is neither "previous", nor a campaign that has ended, nor a package folder.`);
}

/** A gate that could compare nothing would pass everything, so it is refused before the run. */
export function checkReference({ id, smoke, deployments, results }: Summary, grid: Grid): void {
  if (smoke) throw badReference(`${id} is a smoke run, which is no measurement.`);
  const alone = deployments.length === 1 && grid.deployments.length === 1;
  const measured = results.filter(({ status }) => status === 'complete');
  const searched = grid.scenarios.some(({ search }) => search);
  const shared = grid.deployments.some(({ id, scenarios }) => {
    const codes = new Set(scenarios);
    return measured.some(
      ({ deployment, scenario }) => (alone || deployment === id) && (searched || codes.has(scenario)),
    );
  });
  if (!shared) throw badReference(`${id} measured none of this plan's deployments and scenarios.`);
}
