import { gzipSync } from 'node:zlib';
import { parseRule } from '../../core/metrics/rule.js';
import { sha256, toJson } from '../../store/documents.js';
import { folderStore } from '../../store/folder.js';
import { keys } from '../../store/layout.js';
import { tempDir } from './files.js';

/** Epoch ms of every built trial's time 0. */
export const ZERO = Date.UTC(2026, 0, 1);

export const quietAudit = {
  threads: 1,
  lagMs: { p50: 0.1, p99: 1, max: 3 },
  sendLagMs: { p50: 0.1, p99: 1, max: 3 },
  busy: 0.1,
};

export const scenarioOf = (settings = {}) => ({
  code: `isl128-osl16-c${settings.concurrency ?? 1}`,
  modality: 'llm',
  tool: 'seatrial',
  prompts: { kind: 'synthetic' },
  isl: { mean: 128, stddev: 0 },
  osl: { mean: 16, stddev: 0 },
  countTemplate: true,
  turns: 1,
  concurrency: 1,
  arrival: 'poisson',
  burstiness: 1,
  requests: { perUser: 20 },
  warmup: 0,
  repeats: 1,
  timeoutMs: 60_000,
  streaming: true,
  sampling: {},
  body: {},
  ...settings,
});

export const deploymentOf = (settings = {}) => ({
  id: 'tiny',
  name: settings.id ?? 'tiny',
  model: 'example/tiny',
  api: 'chat',
  headers: {},
  telemetry: [],
  precision: 'auto',
  params: {},
  env: {},
  launchTimeoutMs: 60_000,
  peakConcurrency: 1,
  ...settings,
});

/** A request whose output chunks arrive `chunksMs` after its send; by default one token each. */
export function recordOf(chunksMs, fields = {}) {
  const us = chunksMs.map((ms) => Math.round(ms * 1000));
  return {
    index: 0,
    sentMs: 0,
    endedMs: (fields.sentMs ?? 0) + (chunksMs.at(-1) ?? 1),
    gapsUs: us.map((at, chunk) => at - (us[chunk - 1] ?? 0)),
    kinds: us.length ? `${us.length}a` : '',
    isl: 128,
    osl: us.length,
    tokenSource: 'usage',
    promptChars: 512,
    outputChars: 4 * us.length,
    ...fields,
  };
}

/** A closed loop in lockstep. `ttft` is ms, or a function of the request's index. */
export function closedLoop({
  concurrency = 1,
  requests = 20 * concurrency,
  ttft = 100,
  tpot = 10,
  osl = 16,
  fields = {},
} = {}) {
  const free = new Array(concurrency).fill(0);
  const records = Array.from({ length: requests }, (_, index) => {
    const first = typeof ttft === 'function' ? ttft(index) : ttft;
    const chunks = Array.from({ length: osl }, (_, token) => first + token * tpot);
    const record = recordOf(chunks, { index, sentMs: free[index % concurrency], ...fields });
    free[index % concurrency] = record.endedMs;
    return record;
  });
  return records.sort((a, b) => a.endedMs - b.endedMs);
}

export function ruleOf(rule) {
  if (typeof rule !== 'string') return { ...ruleOf(rule.text), ...rule };
  const parsed = parseRule(rule);
  if (parsed.problem) throw new Error(parsed.problem);
  return { text: rule, ...parsed };
}

async function putLines(pkg, path, lines) {
  const content = gzipSync(lines.map((line) => `${JSON.stringify(line)}\n`).join(''));
  await pkg.put(path, content);
  return { path, sha256: sha256(content), bytes: content.length };
}

function tallyOf(records) {
  const good = records.filter((record) => !record.error);
  const total = (name) => good.reduce((sum, record) => sum + (record[name] ?? 0), 0);
  const tally = {
    ok: good.length,
    failed: records.length - good.length,
    inputTokens: total('isl'),
    outputTokens: total('osl'),
  };
  return total('cost') ? { ...tally, reportedCost: total('cost') } : tally;
}

export const trialOf = (deployment, scenario, fields = {}) => ({
  formatVersion: 1,
  deployment,
  scenario,
  repeat: 1,
  attempt: 'a1',
  epoch: 1,
  launch: 'l1',
  fingerprint: { version: '1.0.0' },
  salt: 'salt',
  startedAtMs: ZERO,
  endedAtMs: ZERO + 60_000,
  shares: [],
  telemetry: [],
  telemetryNotes: [],
  ...fields,
});

/** Stores a trial. The times of `samples` are epoch ms, so count them from `ZERO`. */
export async function writeTrial(
  pkg,
  deployment,
  scenario,
  { records, samples, audit = quietAudit, repeat = 1, ...fields },
) {
  const dir = keys.attemptDir(deployment, scenario.code, repeat, 'a1');
  const file = await putLines(pkg, `${dir}requests.jsonl.gz`, records);
  const trial = trialOf(deployment, scenario, {
    repeat,
    shares: [{ worker: 'test', clockZero: ZERO, records: file, audit, tally: tallyOf(records) }],
    telemetry: samples ? [await putLines(pkg, `${dir}telemetry.jsonl.gz`, samples)] : [],
    ...fields,
  });
  await pkg.put(keys.trial(deployment, scenario.code, repeat), toJson(trial));
  return trial;
}

export async function writeLaunch(pkg, deployment, { server, ...fields } = {}) {
  const launch = {
    formatVersion: 1,
    id: 'l1',
    deployment,
    epoch: 1,
    readyAtMs: ZERO,
    server: { version: '1.0.0', servedModel: 'tiny', loaded: {}, commands: [], env: {}, route: 'direct', ...server },
    fingerprint: { version: '1.0.0' },
    ...fields,
  };
  await pkg.put(keys.launch(deployment, launch.id), toJson(launch));
}

export const writeSetback = (pkg, key, message) => pkg.put(key, toJson({ formatVersion: 1, epoch: 1, message }));

export const writeEnding = (pkg, reason, fields = {}) =>
  pkg.put(
    keys.ending(fields.epoch ?? 1),
    toJson({ formatVersion: 1, epoch: 1, reason, endedAt: new Date(ZERO + 600_000).toISOString(), ...fields }),
  );

/**
 * A whole package, before any report is built. `trial(deployment, scenario, repeat)` gives the options of
 * `writeTrial`, or undefined for a trial that was not run; `launch(deployment)` gives those of `writeLaunch`.
 * `rules` are texts, or `{ text, scenarios }`. With `ending: null` it has not ended. Other keys go into the grid.
 */
export async function writePackage({
  dir = tempDir(),
  pkg = folderStore(dir),
  id = 'example-1',
  deployments = [deploymentOf()],
  scenarios = [scenarioOf()],
  rules = [],
  trial = (_, { concurrency }) => ({ records: closedLoop({ concurrency }) }),
  launch = () => ({}),
  ending = 'finished',
  ...fields
} = {}) {
  const grid = {
    formatVersion: 1,
    name: 'example',
    seed: 1,
    hosts: { local: { provider: 'local' } },
    deployments: deployments.map((deployment) => ({ scenarios: scenarios.map(({ code }) => code), ...deployment })),
    scenarios,
    rules: rules.map(ruleOf),
    ...fields,
  };
  const campaign = { formatVersion: 1, id, name: grid.name, createdAt: new Date(ZERO).toISOString() };
  await pkg.put(keys.plan, `name: ${JSON.stringify(grid.name)}\n`);
  await pkg.put(keys.grid, toJson(grid));
  await pkg.put(
    keys.campaign,
    toJson({ ...campaign, seatrialVersion: '0.1.0', gridSha256: sha256(toJson(grid)), smoke: false }),
  );
  for (const deployment of grid.deployments) {
    await writeLaunch(pkg, deployment.id, launch(deployment));
    for (const scenario of scenarios.filter(({ code, search }) => !search && deployment.scenarios.includes(code))) {
      for (let repeat = 1; repeat <= scenario.repeats; repeat++) {
        const options = trial(deployment, scenario, repeat);
        if (options) await writeTrial(pkg, deployment.id, scenario, { repeat, ...options });
      }
    }
  }
  if (ending) await writeEnding(pkg, ending);
  return { dir, pkg, grid };
}
