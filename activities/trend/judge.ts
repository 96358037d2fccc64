import { compareSummaries } from '../../core/compare/compare.js';
import { InputError } from '../../core/errors.js';
import { campaignSchema, endingSchema } from '../../core/formats/campaign.js';
import { type Summary, summarySchema } from '../../core/formats/summary.js';
import { nightOf, previousOf } from '../../core/trend/figures.js';
import { type Compared, type Judgement, judgementSchema } from '../../core/trend/judgement.js';
import type { Night } from '../../core/trend/night.js';
import { DamagedError, requireJson } from '../../store/documents.js';
import { keys, packageOf } from '../../store/layout.js';
import type { Run } from '../run.js';
import { recordNight } from './record.js';
import { REFERENCE } from './reference.js';

const uncompared = (note: string): Compared => ({
  verdict: 'inconclusive',
  changes: [],
  differences: [],
  notes: [note],
});

async function compare({ store, control, grid }: Run, summary: Summary, earlier: Night[]): Promise<Compared> {
  try {
    if (grid.compareTo !== 'previous') {
      return compareSummaries(await requireJson(control, REFERENCE, summarySchema), summary);
    }
    const previous = previousOf(earlier, summary);
    if (!previous) return uncompared('There is no earlier complete run of this plan to compare with.');
    return compareSummaries(await requireJson(packageOf(store, previous), keys.summary, summarySchema), summary);
  } catch (error) {
    if (!(error instanceof InputError || error instanceof DamagedError)) throw error;
    return uncompared(`Nothing could be compared. ${error.message.replace(store.locate(''), '')}`);
  }
}

/** Adds an epoch that ran to its end to its plan's history, and says how it stands against the runs before it. */
export async function judgeCampaign(run: Run, summary: Summary): Promise<Judgement | undefined> {
  const { reason } = await requireJson(run.pkg, keys.ending(run.epoch), endingSchema);
  const stopped = summary.status !== 'complete' && (reason === 'cancelled' || reason === 'paused');
  if (summary.smoke || stopped) return undefined;
  const { id, name, inputs = {}, gridSha256 } = await requireJson(run.pkg, keys.campaign, campaignSchema);
  const { earlier, trend } = await recordNight(
    run.store,
    { name, inputs },
    id,
    nightOf(summary, gridSha256.slice(0, 8)),
  );
  const comparison = run.grid.compareTo === undefined ? undefined : await compare(run, summary, earlier);
  if (!comparison && !trend?.runs) return undefined;
  // Through JSON and the schema, so that it equals what `verify` reads back.
  return judgementSchema.parse(JSON.parse(JSON.stringify({ formatVersion: 1, epoch: run.epoch, comparison, trend })));
}
