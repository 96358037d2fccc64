import { clip, counted } from '../answer/phrases.js';
import { formatValue } from '../metrics/format.js';
import type { Compared, Judgement } from './judgement.js';
import type { Finding, SetupChange, Shift, Trend } from './night.js';
import { LEAST_RUNS } from './track.js';

const MOST_NAMED = 3;
const MOST_SETTINGS = 6;

function few(items: string[], most: number): string {
  return items.slice(0, most).join('; ') + (items.length > most ? `; and ${items.length - most} more` : '');
}

export const changeText = (metric: string, change: number): string =>
  `${change < 0 ? '-' : '+'}${Math.abs(change * 100).toFixed(1)}${metric === 'errorRate' ? ' points' : '%'}`;

const shiftText = ({ scenario, metric, before = 0, after = 0, change = 0 }: Partial<Shift> & { metric: string }) =>
  `${scenario} ${metric} ${changeText(metric, change)} (${formatValue(metric, before)} to ${formatValue(metric, after)})`;

function setupText(changes: Omit<SetupChange, 'campaign'>[]): string {
  const texts = changes.map(
    ({ setting, before = 'none', after = 'none' }) => `${setting} ${clip(before, 80)} to ${clip(after, 80)}`,
  );
  return texts.length > 0
    ? `Changed: ${few([...new Set(texts)], MOST_SETTINGS)}.`
    : 'No change in set-up was recorded.';
}

export function findingText({ deployment, kind, verdict, since, isNew, shifts, changed }: Finding): string {
  const when = kind === 'step' ? `in a lasting step since ${since}` : 'in this run';
  const known = isNew ? '' : ', as already reported';
  return `${deployment} ${verdict} ${when}${known}: ${few(shifts.map(shiftText), MOST_NAMED)}. ${setupText(changed)}`;
}

export function comparisonText({ verdict, before, changes, differences, notes }: Compared): string {
  if (!before) return notes.join(' ');
  const called = changes.filter((change) => change.verdict === verdict);
  const opening = `Against ${before}: ${verdict}.`;
  if (verdict === 'unchanged') return opening;
  if (verdict === 'inconclusive') return `${opening} ${notes[0] ?? called[0]?.reason ?? ''}`.trim();
  const shifts = called.map((change) => `${change.deployment} ${shiftText(change)}`);
  return `${opening} ${few(shifts, MOST_NAMED)}. ${setupText(differences)}`;
}

function trendTexts({ verdict, runs, findings }: Trend): string[] {
  if (verdict === 'learning') return [`Trends are judged once each figure has ${LEAST_RUNS} earlier runs.`];
  if (verdict === 'unchanged') return [`No change beyond the noise of ${counted(runs, 'earlier run')}.`];
  return findings.map(findingText);
}

/** A campaign's standing against others, a sentence or two for each finding. */
export const judgementTexts = ({ comparison, trend }: Partial<Judgement> = {}): string[] => [
  ...(comparison ? [comparisonText(comparison)] : []),
  ...(trend ? trendTexts(trend) : []),
];
