import type { Problem } from '../../core/errors.js';
import { type OwnPrompt, promptRows } from './files/prompt-file.js';
import { type RowKind, readRows } from './files/rows.js';
import { traceRows } from './files/trace-file.js';

const MAX_PROBLEMS = 20;

type Take<T> = (value: T, line: number) => void;

/** Hands on each good row of a file, and gives the first bad ones. */
export async function checkRows<T>(file: string, kind: RowKind<T>, take?: Take<T>): Promise<Problem[]> {
  const problems: Problem[] = [];
  for await (const row of readRows(file, file, kind)) {
    if (!('problem' in row)) {
      take?.(row.value, row.line);
      continue;
    }
    if (problems.length === MAX_PROBLEMS) {
      return [...problems, { file, line: row.line, message: 'more bad rows follow from here; mend these first' }];
    }
    problems.push({ file, line: row.line, message: row.problem });
  }
  return problems;
}

export const checkPromptFile = (path: string, take?: Take<OwnPrompt>): Promise<Problem[]> =>
  checkRows(path, promptRows, take);

export const checkTraceFile = (path: string): Promise<Problem[]> => checkRows(path, traceRows());
