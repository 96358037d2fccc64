import type { Grade, VersusBaseline } from '../formats/quality.js';
import { signTest } from '../statistics/proportion.js';
import { tidy } from '../statistics/sample.js';
import { exampleOf, type Graded, isGraded } from './figures.js';

const EXAMPLES = 5;
const SIGNIFICANT = 0.05;

const passes = ({ outcome }: Grade) => outcome === 'pass';
const sharePassed = (grades: Grade[]) => grades.filter(passes).length / grades.length;

function byRow(grades: Grade[]): Map<number, Grade[]> {
  const rows = new Map<number, Grade[]>();
  for (const grade of grades.filter(isGraded)) rows.set(grade.row, [...(rows.get(grade.row) ?? []), grade]);
  return rows;
}

/** Both answered the same rows, so only those on which they differ are evidence: far fewer than two rates need. */
export function versusBaseline({ grades, items }: Graded, baseline: Graded): VersusBaseline | undefined {
  const theirs = byRow(baseline.grades);
  const pairs = [...byRow(grades)].flatMap(([row, own]) => {
    const base = theirs.get(row);
    return base ? [{ own, base, change: sharePassed(own) - sharePassed(base) }] : [];
  });
  if (!pairs.length) return undefined;
  const [lost, gained] = [pairs.filter(({ change }) => change < 0), pairs.filter(({ change }) => change > 0)];
  const examples = (changed: typeof pairs, change: 'lost' | 'gained') =>
    changed.slice(0, EXAMPLES).flatMap(({ own, base }) => {
      const shown = own.find((grade) => passes(grade) === (change === 'gained'));
      const baselineAnswer = base.find((grade) => passes(grade) === (change === 'lost'))?.answer ?? '';
      return shown ? [{ ...exampleOf(shown, items), change, baselineAnswer }] : [];
    });
  const pValue = tidy(signTest(lost.length, gained.length), 4);
  const direction = lost.length > gained.length ? 'worse' : 'better';
  return {
    compared: pairs.length,
    lost: lost.length,
    gained: gained.length,
    pValue,
    verdict: pValue < SIGNIFICANT ? direction : lost.length + gained.length ? 'within-chance' : 'same',
    examples: [...examples(lost, 'lost'), ...examples(gained, 'gained')],
  };
}
