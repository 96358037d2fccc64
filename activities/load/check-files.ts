import type { Problem } from '../../core/errors.js';
import { promptRows } from './files/prompt-file.js';
import { type RowKind, readRows } from './files/rows.js';
import { traceRows } from './files/trace-file.js';

const MAX_PROBLEMS = 20;

async function check<T>(file: string, kind: RowKind<T>): Promise<Problem[]> {
  const problems: Problem[] = [];
  for await (const row of readRows(file, file, kind)) {
    if (!('problem' in row)) continue;
    if (problems.length === MAX_PROBLEMS) {
      return [...problems, { file, line: row.line, message: 'more bad rows follow from here; mend these first' }];
    }
    problems.push({ file, line: row.line, message: row.problem });
  }
  return problems;
}

export const checkPromptFile = (path: string): Promise<Problem[]> => check(path, promptRows);

export const checkTraceFile = (path: string): Promise<Problem[]> => check(path, traceRows());
