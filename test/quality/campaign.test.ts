import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { newUser } from '../support/cli.js';
import { jsonl } from './support.js';

/** Serves a model that doubles numbers, one that gets the odd ones wrong, and a judge that knows which is right. */
async function modelServer() {
  const state = { judgeIsUp: false, asked: [] };
  function reply(model, prompt) {
    const number = Number(/Double (\d+)/.exec(prompt)?.[1] ?? 0);
    if (model !== 'judge') return `It is ${2 * number + (model === 'rough' ? number % 2 : 0)}.`;
    return prompt.includes(`It is ${2 * number}.`) ? 'Right. [[9]]' : 'Wrong. [[2]]';
  }
  const server = createServer(async (request, response) => {
    if (request.url !== '/v1/chat/completions') return response.writeHead(404).end();
    const { model, messages } = await json(request);
    if (model === 'judge' && !state.judgeIsUp) return response.writeHead(404).end('no such model');
    state.asked.push(model);
    const choices = [{ message: { content: reply(model, messages.at(-1).content) }, finish_reason: 'stop' }];
    response.end(JSON.stringify({ choices, usage: { prompt_tokens: 20, completion_tokens: 4 } }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close().closeAllConnections();
  });
  return { url: `http://127.0.0.1:${server.address().port}`, state };
}

test('a campaign grades by program, and a resume finishes the judging without measuring again', async () => {
  const [user, { url, state }] = [newUser(), await modelServer()];
  const rows = Array.from({ length: 20 }, (_, number) => ({ prompt: `Double ${number}.`, answer: 2 * number }));
  writeFileSync(join(user.dir, 'doubles.jsonl'), jsonl(rows));
  const workload = { modality: 'quality', dataset: 'doubles.jsonl', streaming: false, warmup: 0 };
  const plan = user.plan({
    deployments: ['fine', 'rough'].map((model) => ({ model, url })),
    baseline: 'fine',
    workloads: [
      { ...workload, name: 'marked', grader: 'numeric' },
      { ...workload, name: 'scored', grader: { kind: 'judge', url, model: 'judge' } },
    ],
    success: ['quality.passRate >= 75%'],
  });
  const rates = ({ results }) => results.map(({ metrics }) => metrics['quality.passRate']);

  const first = await user.json(['run', plan, '--id', 'doubles']);
  expect([first.exitCode, rates(first.value)]).toEqual([3, [1, undefined, 0.5, undefined]]);
  expect(first.value.statusNote).toBe('40 answers must still go to the judge.');

  Object.assign(state, { judgeIsUp: true, asked: [] });
  const second = await user.json(['resume', 'doubles', '--out', 'out']);
  expect([second.exitCode, rates(second.value)]).toEqual([1, [1, 1, 0.5, 0.5]]);
  expect(state.asked).toEqual(Array(30).fill('judge'));
  expect(second.value.results[3].quality.versusBaseline).toMatchObject({ lost: 10, gained: 0, verdict: 'worse' });
  expect((await user.start(['verify', 'out'])).exitCode).toBe(0);
});
