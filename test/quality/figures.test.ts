import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { gradeFigures } from '../../core/quality/figures.js';
import { signTest, wilson } from '../../core/statistics/proportion.js';
import { inputKey } from '../../store/layout.js';
import { deploymentOf, recordOf, scenarioOf, writePackage } from '../support/package.js';
import { qualityPackage, summaryOf, yesRows } from './package.js';

const failed = { error: { kind: 'http', status: 500, message: 'down' } };
const replies = (right, count) => Array.from({ length: count }, (_, row) => (row < right ? 'yes' : 'no'));
const near = (values) => values.map((value) => expect.closeTo(value, 4));

async function resultOf(answers, options = {}) {
  const rows = yesRows((Array.isArray(answers) ? answers : answers(1)).length);
  return (await summaryOf(await qualityPackage({ rows, answers: { a: answers }, ...options }))).results[0];
}

test("Wilson's interval and the sign test have their textbook values", () => {
  expect(wilson(0.8, 10)).toEqual(near([0.4902, 0.9433]));
  expect(wilson(1, 10)).toEqual([expect.closeTo(0.7225, 4), 1]);
  expect([signTest(6, 0), signTest(2, 8), signTest(3, 3), signTest(0, 0)]).toEqual(near([2 / 64, 112 / 1024, 1, 1]));
});

test("Wilson's interval holds its share, between 0 and 1", () => {
  fc.assert(
    fc.property(fc.nat(1000), fc.nat(1000), (right, wrong) => {
      fc.pre(right + wrong > 0);
      const share = right / (right + wrong);
      const [low, high] = wilson(share, right + wrong);
      return low >= 0 && low <= share && share <= high && high <= 1;
    }),
  );
});

test('each answer passes or has one failure mode, and a failed request has neither', async () => {
  const { metrics, quality, warnings } = await resultOf([
    'yes',
    '<think>no</think> yes',
    'no',
    { text: 'y', finishReason: 'length' },
    "I can't help with that.",
    { error: { kind: 'empty', message: 'nothing' }, finishReason: 'stop' },
    'again and '.repeat(20),
    { ...failed, text: 'yes' },
  ]);
  expect(metrics).toMatchObject({ 'quality.passRate': 0.25, 'quality.passed': 2, 'quality.badFormat': 0 });
  expect(quality).toMatchObject({ asked: 8, requestsFailed: 1 });
  expect(quality.modes.map(({ mode, count, examples }) => [mode, count, examples[0].row])).toEqual([
    ['wrong', 1, 2],
    ['truncated', 1, 3],
    ['refusal', 1, 4],
    ['empty', 1, 5],
    ['repetition', 1, 6],
  ]);
  expect(quality.modes[0].examples).toEqual([{ row: 2, prompt: 'Q2', reference: 'yes', answer: 'no' }]);
  expect(warnings.map(({ code }) => code)).toEqual(expect.arrayContaining(['unanswered', 'truncated-answers']));
});

test('a check admits doubt', async () => {
  const rules = [
    'quality.passRate >= 0.4',
    'quality.passRate >= 70%',
    'quality.passRate >= 0.95',
    'quality.passed >= 8',
  ];
  const { checks, intervals } = await resultOf(replies(8, 10), { rules });
  expect(intervals).toEqual({ 'quality.passRate': near([0.4902, 0.9433]) });
  expect(checks.map(({ verdict }) => verdict)).toEqual(['pass', 'inconclusive', 'fail', 'pass']);
  expect(checks[1].reason).toMatch(/More rows/);
});

test('failed requests neither pass a rule on quality nor break one', async () => {
  const rules = ['quality.passRate >= 0.9', 'quality.passRate == 1', 'quality.wrong == 0'];
  const { checks, metrics } = await resultOf([...replies(50, 50), ...Array(50).fill(failed)], { rules });
  expect(metrics['quality.passRate']).toBe(0.5);
  expect(checks.map(({ verdict }) => verdict)).toEqual(['inconclusive', 'inconclusive', 'inconclusive']);
  expect((await resultOf([failed, failed])).metrics).not.toHaveProperty(['quality.passRate']);
});

test('repeats ask the same rows, so they do not narrow the interval', async () => {
  const { metrics, intervals, trials } = await resultOf((repeat) => replies(6 + repeat, 10), { repeats: 3 });
  expect(metrics).toMatchObject({ 'quality.passRate': 0.8, 'quality.passed': 8, 'quality.wrong': 2 });
  expect(trials.map((trial) => trial['quality.passRate'])).toEqual([0.7, 0.8, 0.9]);
  expect(intervals['quality.passRate']).toEqual(near([0.4902, 0.9433]));
  expect(intervals).not.toHaveProperty(['quality.wrong']);
});

test('a rule on a count is held to one pass over the rows', async () => {
  const rules = ['quality.passed >= 18', 'quality.passed >= 15', 'quality.passed >= 14', 'quality.passed >= 13'];
  const { checks } = await resultOf([...replies(13, 19), failed], { repeats: 2, rules });
  expect(checks.map(({ verdict }) => verdict)).toEqual(['fail', 'fail', 'inconclusive', 'pass']);
});

test('unjudged answers are counted for one pass too', () => {
  const grades = ['pass', 'pass', 'unjudged', 'unjudged', 'pass', 'pass'].map((outcome) => ({ outcome }));
  expect(gradeFigures(grades, { kind: 'judge' }, 2)).toMatchObject({ 'quality.passed': 2, 'quality.unjudged': 1 });
});

test("IFEval's four scores", async () => {
  const instructions = ['punctuation:no_comma', 'startend:quotation'];
  const rows = [0, 1].map((row) => ({ prompt: `Q${row}`, instruction_id_list: instructions }));
  const built = await qualityPackage({ rows, answers: { a: ['"a"', 'Sure:\n"a"'] }, grader: 'ifeval' });
  expect((await summaryOf(built)).results[0].metrics).toMatchObject({
    'quality.ifeval.promptStrict': 0.5,
    'quality.ifeval.promptLoose': 1,
    'quality.ifeval.instructionStrict': 0.75,
    'quality.ifeval.instructionLoose': 1,
  });
});

test('each deployment is compared with the baseline row by row', async () => {
  const answers = {
    base: replies(30, 40),
    same: [failed, ...replies(29, 39)],
    shuffled: ['no', 'no', ...replies(29, 38)],
    worse: replies(24, 40),
  };
  const { results } = await summaryOf(await qualityPackage({ rows: yesRows(40), answers, baseline: 'base' }));
  expect(results.map(({ quality }) => quality.versusBaseline)).toMatchObject([
    undefined,
    { compared: 39, lost: 0, gained: 0, verdict: 'same' },
    { compared: 40, lost: 2, gained: 1, pValue: 1, verdict: 'within-chance' },
    { compared: 40, lost: 6, gained: 0, pValue: 0.03125, verdict: 'worse' },
  ]);
  expect(results[2].quality.versusBaseline.examples).toMatchObject([
    { row: 0, change: 'lost', answer: 'no', baselineAnswer: 'yes' },
    { row: 1, change: 'lost' },
    { row: 30, change: 'gained', answer: 'yes', baselineAnswer: 'no' },
  ]);
});

test('an altered data set gives no pass rate', async () => {
  const built = await qualityPackage({ rows: yesRows(2), answers: { a: ['no', 'no'] } });
  await built.pkg.put(inputKey(built.dataset.sha256), '{"prompt": "Q", "answer": "no"}\n'.repeat(2));
  const [result] = (await summaryOf(built)).results;
  expect(result).toMatchObject({
    status: 'failed',
    error: expect.stringMatching(/^inputs\/\w+, the copy of set.jsonl/),
  });
  expect(result.metrics).toEqual({});
});

describe('speech, images and embeddings', () => {
  /** Requests of one second each, one after another, on a machine that costs a dollar a second. */
  async function measure(
    modality,
    fields,
    deployment = { hardware: { hourlyCost: 3600 } },
    { rules = [], ...asked } = {},
  ) {
    const uncounted = { isl: undefined, osl: undefined, tokenSource: 'estimate' };
    const records = fields.map((own, index) => recordOf([1000], { index, sentMs: 1000 * index, ...uncounted, ...own }));
    const built = await writePackage({
      deployments: [deploymentOf(deployment)],
      scenarios: [scenarioOf({ modality, streaming: false, normaliser: 'basic', ...asked })],
      rules: rules.map((text) => ({ text })),
      trial: () => ({ records }),
    });
    const summary = await summaryOf(built);
    return { ...summary.results[0], answer: summary.answer };
  }
  const ofOthers = (metrics, own) =>
    Object.keys(metrics).filter(
      (name) => /^(asr|image|embedding)\.|osl|tpot|Speed|output/i.test(name) && !own.test(name),
    );

  test('errors are summed over the corpus, and an empty transcript misses every word', async () => {
    const { metrics, warnings, answer } = await measure('asr', [
      { audioSeconds: 6, reference: 'One two, three.', text: 'one too three' },
      { audioSeconds: 12, reference: 'a b c d e', text: 'A b c d e' },
      { audioSeconds: 3, reference: 'x y', error: { kind: 'empty', message: 'nothing' } },
      { audioSeconds: 3, reference: 'not heard', ...failed },
    ]);
    expect(metrics).toMatchObject({ 'asr.wer': 0.3, 'asr.cer': 0.16, 'asr.rtfx': 4.5, 'cost.perAudioHour': 800 });
    expect(ofOthers(metrics, /^asr/)).toEqual([]);
    expect(warnings.map(({ code }) => code)).toEqual(['few-samples']);
    expect(answer).toContain('4.5× real time for $800 per hour of audio, at a word error rate of 30%');
  });

  test('error rates over part of the corpus decide nothing', async () => {
    const heard = { audioSeconds: 1, reference: 'a b', text: 'a b' };
    const rules = ['asr.wer < 20%', 'asr.cer < 20%', 'asr.rtfx > 0.1'];
    const checksOf = async (last) => (await measure('asr', [heard, last], {}, { rules })).checks;
    expect((await checksOf(heard)).map(({ verdict }) => verdict)).toEqual(['pass', 'pass', 'pass']);
    expect(await checksOf({ reference: 'c d e', ...failed })).toMatchObject([
      { verdict: 'inconclusive', reason: '1 of the requests failed, so asr.wer is not that of the whole corpus.' },
      { verdict: 'inconclusive' },
      { verdict: 'pass' },
    ]);
  });

  test.each([
    ['embedding', { batch: 4 }, { items: 1 }, /^1 of 2 replies held fewer than the 4 vectors/],
    ['image', { generate: { count: 4 } }, { items: 3 }, /^1 of 2 replies held fewer than the 4 images/],
    ['image', { generate: { count: 4, size: '64x64' } }, { imageSize: '16x16' }, /^1 of 2 .* 16x16, not the 64x64/],
    ['image', { generate: { count: 4 }, body: { size: '64x64' } }, { imageSize: '16x16' }, /16x16, not the 64x64/],
  ])('%s with %j warns of a reply with %j', async (modality, asked, odd, message) => {
    const whole = { items: 4, imageSize: '64x64' };
    const mismatchOf = async (last) =>
      (await measure(modality, [whole, last], {}, asked)).warnings.find(({ code }) => code === 'length-mismatch');
    expect(await mismatchOf(whole)).toBeUndefined();
    expect((await mismatchOf({ ...whole, ...odd })).message).toMatch(message);
  });

  test('only images that came back are counted', async () => {
    const { metrics, answer } = await measure('image', [{ items: 4 }, { items: 2 }, { items: 4, ...failed }]);
    expect(metrics).toMatchObject({ 'image.perSecond': 2, 'cost.perImage': 0.5, 'e2e.p50': 1000 });
    expect(ofOthers(metrics, /^image/)).toEqual([]);
    expect(answer).toContain('2 images/s for $0.50 per image');
  });

  test('embeddings are priced by their input, and images not by tokens that nobody counted', async () => {
    const priced = { price: { input: 2, output: 9 } };
    const { metrics } = await measure('embedding', [{ items: 8, isl: 1000, tokenSource: 'usage' }], priced);
    expect(metrics).toMatchObject({ 'embedding.perSecond': 8, 'throughput.input': 1000, 'cost.total': 0.002 });
    expect(metrics).toMatchObject({ 'cost.perMillionEmbeddings': 250, 'cost.perMillionTotal': 2 });
    expect(ofOthers(metrics, /^embedding/)).toEqual([]);
    expect((await measure('image', [{ items: 1 }], priced)).metrics).not.toHaveProperty(['cost.perImage']);
  });
});
