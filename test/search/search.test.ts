import fc from 'fast-check';
import { expect, test } from 'vitest';
import { resultOf, summarisePackage } from '../../activities/report/summarise.js';
import { checkOf, worstVerdict } from '../../core/results/checks.js';
import { nextProbe } from '../../core/search/next.js';
import { keys } from '../../store/layout.js';
import { closedLoop, ruleOf, scenarioOf, writePackage, writeSetback, writeTrial } from '../support/package.js';

const searching = (axis = 'concurrency', min = 1, max = 1024, settings = {}) =>
  scenarioOf({ code: 'chat-search', concurrency: undefined, search: { axis, min, max }, ...settings });

/** Drives a search as a campaign does: each decision starts afresh from the results so far. */
async function run(server, { scenario = searching(), rules = ['ttft.p95 < 500ms'] } = {}) {
  const stored = new Map();
  const probes = [];
  for (;;) {
    const step = await nextProbe(scenario, async ({ code }) => stored.get(code));
    if (step.done) return { ...step.done, probes };
    expect(stored.has(step.probe.code)).toBe(false);
    const result = {
      status: 'complete',
      warnings: [],
      metrics: {},
      ...server(step.probe[scenario.search.axis], step.probe),
    };
    const checks = rules.map((rule) => checkOf(result, ruleOf(rule)));
    stored.set(step.probe.code, { ...result, checks, verdict: worstVerdict(checks.map(({ verdict }) => verdict)) });
    probes.push(step.probe);
  }
}

const fastWhen = (fast) => (load, probe) => ({
  metrics: { 'ttft.p95': fast(load, probe) ? 100 : 900, 'throughput.output': 10 * load },
});
const upTo = (limit) => fastWhen((load) => load <= limit);

test('every limit from 1 to 1,023 is found within 5% in at most 12 trials', async () => {
  let most = 0;
  for (let limit = 1; limit < 1024; limit++) {
    const { best, outcome, probes, scenario } = await run(upTo(limit));
    expect([outcome, best <= limit, best >= 0.95 * limit]).toEqual(['found', true, true]);
    expect(probes.map(({ code }) => code)).toContain(`${scenario}-confirm`);
    most = Math.max(most, probes.length);
  }
  expect(most).toBeLessThanOrEqual(12);
});

test('a rate is found within 5% in any range', async () => {
  const number = (min, max) => fc.double({ min, max, noNaN: true });
  await fc.assert(
    fc.asyncProperty(number(0.01, 50), number(1, 30), number(1.1, 30), async (min, below, above) => {
      const limit = min * below;
      const { best, probes } = await run(upTo(limit), { scenario: searching('rate', min, limit * above) });
      return best <= limit && best >= 0.95 * limit && probes.length <= 12;
    }),
  );
});

test('whatever the server does, a search ends, stays in range, and names only a load that held twice', async () => {
  const answers = fc.infiniteStream(fc.constantFrom(true, true, false, 'crash', 'blind'));
  await fc.assert(
    fc.asyncProperty(
      answers,
      fc.constantFrom('rate', 'concurrency'),
      fc.integer({ min: 1, max: 50 }),
      fc.nat(2000),
      async (stream, axis, min, span) => {
        const held = [];
        function server(load) {
          const answer = stream.next().value;
          if (answer === true) held.push(load);
          return { crash: { status: 'failed' }, blind: {} }[answer] ?? fastWhen(() => answer)(load);
        }
        const { best, probes } = await run(server, { scenario: searching(axis, min, min + span) });
        expect(probes.length).toBeLessThanOrEqual(48);
        expect(probes.filter((probe) => probe[axis] < min || probe[axis] > min + span)).toEqual([]);
        if (best !== undefined) expect(held.filter((load) => load === best)).toHaveLength(2);
      },
    ),
    { numRuns: 300 },
  );
});

test('an answer outside the range is named so', async () => {
  expect(await run(upTo(5000))).toMatchObject({ outcome: 'above-range', best: 1024 });
  const none = await run(upTo(0));
  expect(none).toMatchObject({ outcome: 'below-range', message: expect.stringContaining('fails with 900 ms') });
  expect(none.best).toBeUndefined();
});

test('a dip does not pass for the limit', async () => {
  const { outcome, best, message } = await run(fastWhen((load) => load <= 300 && load !== 32));
  expect([outcome, best > 285]).toEqual(['not-monotonic', true]);
  expect(message).toContain('at concurrency 32');
});

test('a load that fails its repeat is given up for the one just below', async () => {
  const { best, outcome, probes } = await run(
    fastWhen((load, { code }) => load <= (code.endsWith('confirm') ? 97 : 100)),
  );
  expect([outcome, best <= 97, best > 92, probes.length <= 12]).toEqual(['found', true, true, true]);
});

test('a least throughput sends the search up, not down', async () => {
  const rules = ['ttft.p95 < 500ms', 'throughput.output > 2000'];
  expect(await run(upTo(300), { rules })).toMatchObject({ outcome: 'found', best: expect.closeTo(295, -1.1) });
  const clash = await run(upTo(100), { rules });
  expect(clash.best).toBeUndefined();
  expect(clash.message).toMatch(/throughput.output > 2000 fails.*ttft.p95 < 500ms fails/);
});

test.each(['requests.ok', 'concurrency.max', 'embedding.perSecond', 'asr.rtfx'])(
  'a least %s sends the search up',
  async (metric) => {
    const checks = [{ rule: 'least', metric, op: '>=', bound: 100, value: 64, verdict: 'fail' }];
    const light = { status: 'complete', verdict: 'fail', metrics: { [metric]: 64 }, warnings: [], checks };
    const { probe } = await nextProbe(searching(), async ({ concurrency }) => (concurrency === 32 ? light : undefined));
    expect(probe.concurrency).toBe(181);
  },
);

test('rules that hold only for the requests that survive say so', async () => {
  const { message } = await run((load) => ({ metrics: { 'ttft.p95': 100, errorRate: Math.max(0, 1 - 256 / load) } }));
  expect(message).toContain('hold at concurrency 1024 (where 75% of requests failed)');
});

test('a limit of the client or of what is measured is not taken for the server’s', async () => {
  const warnings = [{ code: 'client-bound', message: '' }];
  const weak = await run((load) => ({ ...upTo(900)(load), ...(load > 20 && { warnings }) }));
  expect(weak).toMatchObject({ outcome: 'inconclusive', best: 20, message: expect.stringContaining('client-bound') });
  expect(await run(upTo(9), { rules: ['gpu.memory.max < 1GiB'] })).toMatchObject({ outcome: 'inconclusive' });
  expect(await run(upTo(9), { rules: [] })).toMatchObject({ outcome: 'inconclusive', probes: { length: 1 } });
});

test('a probe has enough requests and warm-up for its load', async () => {
  const first = async (settings) =>
    (await nextProbe(searching('concurrency', 1, 1024, settings), async () => {})).probe;
  const probe = await first({ requests: 10, warmup: 4 });
  expect(probe).toMatchObject({ code: 'chat-search-c32', searchOf: 'chat-search', requests: 64, warmup: 32 });
  expect(probe.search).toBeUndefined();
  for (const requests of [100, { perUser: 10 }]) expect((await first({ requests, turns: 20 })).requests).toBe(32 * 20);
  expect((await first({ requests: { perUser: 10 } })).requests).toEqual({ perUser: 10 });
  expect((await first({ warmup: 0 })).warmup).toBe(0);
});

async function campaign(limit, { stopAfter = 99 } = {}) {
  const scenario = searching('concurrency', 1, 16, { requests: { perUser: 2 } });
  const { pkg, grid } = await writePackage({ scenarios: [scenario], rules: ['ttft.p95 < 500ms'] });
  for (let done = 0; done < stopAfter; done++) {
    const { probe } = await nextProbe(scenario, (one) => resultOf(pkg, grid, 'tiny', one));
    if (!probe) break;
    const { concurrency, code } = probe;
    const records = closedLoop({ concurrency, requests: 2 * concurrency, ttft: concurrency <= limit ? 100 : 900 });
    if (concurrency >= 8) await writeSetback(pkg, keys.scenarioSetback('tiny', code), 'out of memory');
    else await writeTrial(pkg, 'tiny', probe, { records });
  }
  return pkg;
}

test('failing and crashing probes are results, and do not fail the campaign', async () => {
  const { summary } = await summarisePackage(await campaign(5));
  expect(summary).toMatchObject({
    status: 'complete',
    verdict: 'pass',
    searches: [{ best: 5, scenario: 'chat-search-c5' }],
  });
  expect(summary.results.map(({ scenario, verdict }) => `${scenario.slice(12)} ${verdict}`)).toEqual([
    'c4 pass',
    'c5 pass',
    'c5-confirm pass',
    'c6 fail',
    'c8 inconclusive',
  ]);
  expect(summary.scenarios).toHaveLength(6);
  expect((await summarisePackage(await campaign(0))).summary).toMatchObject({ status: 'complete', verdict: 'fail' });
});

test('a lost deployment leaves its search unfinished, and sets no limit', async () => {
  const pkg = await campaign(5, { stopAfter: 1 });
  await writeSetback(pkg, keys.deploymentSetback('tiny'), 'the host is gone');
  const { summary } = await summarisePackage(pkg);
  expect(summary).toMatchObject({ status: 'partial', verdict: 'inconclusive', searches: [{ outcome: 'unfinished' }] });
  expect(summary.results).toHaveLength(1);
});
