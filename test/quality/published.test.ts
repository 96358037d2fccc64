import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { hasSharedData, sharedData } from '../support/files.js';
import { mark, rowsOf } from './support.js';

const pathOf = (name) => join(sharedData, 'quality', `${name}.jsonl`);
const linesOf = (name) =>
  readFileSync(pathOf(name), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

describe.skipIf(!hasSharedData)('published verdicts', () => {
  test("IFEval's on GPT-4, but for the two prompts that the reference scores at random", async () => {
    const [responses, verdicts] = [linesOf('ifeval_responses_gpt4_first40'), linesOf('ifeval_verdicts_first40')];
    const rows = (await rowsOf(pathOf('ifeval_input_first40'))).filter(
      ({ row }) => ![1122, 1129].includes(verdicts[row].key),
    );
    expect(rows).toHaveLength(38);
    for (const item of rows) {
      const { key, strict, loose } = verdicts[item.row];
      const { response } = responses.find(({ prompt }) => prompt === item.prompt);
      expect({ key, ...(await mark('ifeval', item, response)).followed }).toEqual({ key, strict, loose });
    }
  });

  test.each(['gsm8k_test_first30', 'gsm8k_model_solutions_first30'])("GSM8K's 38 of 120, from %s", async (name) => {
    const solved = linesOf('gsm8k_model_solutions_first30');
    const [ours, theirs] = [[], []];
    for (const item of await rowsOf(pathOf(name))) {
      for (const { solution, is_correct } of Object.values(solved[item.row]).filter(({ solution }) => solution)) {
        ours.push(!(await mark('gsm8k', item, solution)).fault);
        theirs.push(is_correct);
      }
    }
    expect(ours).toEqual(theirs);
    expect([ours.filter(Boolean).length, ours.length]).toEqual([38, 120]);
  });
});
