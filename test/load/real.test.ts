import { expect, onTestFinished, test } from 'vitest';
import { startLlamaServer } from '../support/model.js';
import { fixed, targetOf, trial } from './support.js';

test('llama-server counts exactly the lengths asked for', { timeout: 600_000 }, async () => {
  const { url, model, stop } = await startLlamaServer({ slots: 2, context: 256 });
  onTestFinished(stop);
  const scenario = { isl: fixed(128), osl: fixed(32), requests: 4 };
  const { records, promptSizing } = await trial(targetOf(url, { model, framework: 'llama.cpp' }), {
    ...scenario,
    timeoutMs: 300_000,
  });
  expect(promptSizing).toBe('tokenize route');
  expect(records.map(({ isl, osl, error }) => [isl, osl, error])).toEqual(Array(4).fill([128, 32, undefined]));
  for (const { cachedTokens, sharedTokens } of records) expect(cachedTokens).toBeLessThanOrEqual(sharedTokens);
});
