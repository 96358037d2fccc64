import { type CompareOptions, type Comparison, compareSummaries } from '../core/compare/compare.js';
import { InputError } from '../core/errors.js';
import { type Summary, summarySchema } from '../core/formats/summary.js';
import { DamagedError, readJson } from '../store/documents.js';
import { keys } from '../store/layout.js';
import { openPackage } from '../store/open.js';

async function readSummary(idOrDir: string): Promise<Summary> {
  const summary = await readJson(await openPackage(idOrDir), keys.summary, summarySchema).catch((error) => {
    throw error instanceof DamagedError ? new InputError(error.message) : error;
  });
  if (summary) return summary;
  throw new InputError(
    `${idOrDir} has no ${keys.summary} yet. Wait for it to end, or build one with "seatrial report".`,
  );
}

/** What changed from one campaign to another. Each is an id or a package folder. */
export async function compareCampaigns(before: string, after: string, options?: CompareOptions): Promise<Comparison> {
  return compareSummaries(await readSummary(before), await readSummary(after), options);
}
