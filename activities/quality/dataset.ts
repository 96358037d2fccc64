import { InputError, messageOf, type Problem } from '../../core/errors.js';
import type { Item } from '../../core/quality/item.js';
import type { GraderSpec } from '../../core/quality/spec.js';
import { readRows } from '../load/files/rows.js';
import { itemRows } from './rows.js';

const MAX_PROBLEMS = 20;
/** Grading holds a data set in memory. */
const MAX_ROWS = 100_000;

export interface DatasetRow extends Item {
  /** From 0, as records name it. */
  row: number;
  line: number;
}

/** The rows of a quality data set. The extension of `name` gives the format. */
export async function* datasetRows(path: string, name: string): AsyncGenerator<DatasetRow> {
  let row = 0;
  for await (const read of readRows(path, name, itemRows)) {
    if ('problem' in read) throw new InputError([{ file: name, line: read.line, message: read.problem }]);
    yield { row: row++, line: read.line, ...read.value };
  }
}

/** Counts the rows, and names each that this grader could not mark. */
export async function checkDataset(path: string, grader: GraderSpec): Promise<{ rows: number; problems: Problem[] }> {
  const { markerFor } = await import('../../core/quality/graders/table.js');
  let prepare: (item: Item) => unknown;
  try {
    prepare = grader.kind === 'judge' ? () => {} : await markerFor(grader);
  } catch (error) {
    return { rows: 0, problems: [{ path: 'grader', message: messageOf(error) }] };
  }

  let rows = 0;
  const problems: Problem[] = [];
  const kind = { ...itemRows, read: (value: unknown) => prepare(itemRows.read(value)) };
  for await (const read of readRows(path, path, kind)) {
    const place = { file: path, line: read.line };
    if (++rows > MAX_ROWS) {
      problems.push({ ...place, message: `past the limit of ${MAX_ROWS.toLocaleString('en-US')} rows; take a sample` });
      break;
    }
    if (!('problem' in read)) continue;
    const isLast = problems.length === MAX_PROBLEMS;
    problems.push({ ...place, message: isLast ? 'more bad rows follow from here; mend these first' : read.problem });
    if (isLast) break;
  }
  return { rows, problems };
}
