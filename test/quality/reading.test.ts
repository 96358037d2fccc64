import { expect, test } from 'vitest';
import { gradeOf } from '../../core/quality/grade.js';
import { marker } from '../../core/quality/graders/contains.js';

const contains = marker({ ignoreCase: true, wholeWords: true });

test.each([
  ['4', 'It may be 4. No, 5.\n</think>\n\nIt is 5.', 'wrong'],
  ['5', 'It may be 4. No, 5.\n</think>\n\nIt is 5.', 'pass'],
  ['4', 'There are 4 kinds, such as <think>…</think> here.', 'pass'],
  ['4', 'It is -4.', 'wrong'],
  ['4', '−4', 'wrong'],
  ['-4', 'It is -4.', 'pass'],
  ['4', 'It is GPT-4.', 'pass'],
  ['4', '- 4', 'pass'],
])('looking for %s in %j gives %s', (reference, text, outcome) => {
  const item = { prompt: '', answers: [reference] };
  expect(gradeOf({ text }, 0, item, (row, answer) => contains(row)(answer)).outcome).toBe(outcome);
});
