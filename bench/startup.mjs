// How quickly commands start, a campaign sends its first request, and one trial follows another.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { median } from 'simple-statistics';
import { table } from '../dist/client/cli/table.js';
import { startSimulator } from '../dist/client/simulator/server.js';
import { packagePath } from '../dist/infra/paths.js';
import { ensureProgram } from '../dist/infra/programs.js';

const cli = packagePath('dist/client/cli/main.js');
const dir = mkdtempSync(join(tmpdir(), 'seatrial-bench-'));
const LENGTHS = [40, 50, 60, 70, 80, 90, 100, 110];

function startMs(...args) {
  const times = Array.from({ length: 15 }, () => {
    const from = performance.now();
    if (spawnSync(process.execPath, args).status !== 0) throw new Error(`node ${args.join(' ')} failed`);
    return performance.now() - from;
  });
  return median(times);
}

/** Times come from the server's own log. Each run has a new home, so Temporal starts from nothing. */
async function timeRun(round) {
  const log = join(dir, `${round}.jsonl`);
  const server = await startSimulator({ log, ttftMs: 20, tpotMs: 5 });
  const workload = { isl: LENGTHS, osl: 16, concurrency: 4, requests: 16, warmup: 0 };
  const plan = join(dir, 'plan.json');
  writeFileSync(
    plan,
    JSON.stringify({ name: 'bench', deployments: [{ model: 'sim', url: server.url }], workloads: [workload] }),
  );
  const env = { ...process.env, SEATRIAL_HOME: join(dir, `home${round}`), SEATRIAL_STORE: '' };
  const fromMs = Date.now();
  const [code] = await once(spawn(process.execPath, [cli, 'run', plan], { env, stdio: 'ignore' }), 'exit');
  await server.close();
  if (code !== 0) throw new Error(`seatrial run exited with ${code}`);
  const lines = readFileSync(log, 'utf8').trim().split('\n').map(JSON.parse);
  const trials = LENGTHS.map((isl) => lines.filter((line) => line.promptTokens === isl).map((line) => line.atMs));
  await sleep(5000);
  return {
    firstMs: Math.min(...trials[0]) - fromMs,
    gapsMs: trials.slice(1).map((trial, index) => Math.min(...trial) - Math.max(...trials[index])),
  };
}

await ensureProgram('temporal', console.error);
const floor = startMs('-e', '0');
const runs = [];
for (let round = 0; round < 3; round++) runs.push(await timeRun(round));
const rows = [
  ['`--help`', startMs(cli, '--help'), 4 * floor + 200],
  ['`plan`', startMs(cli, 'plan', packagePath('examples/simulated.yaml')), 4 * floor + 200],
  ['`plan`, with a data set to check', startMs(cli, 'plan', packagePath('examples/demo.yaml')), 4 * floor + 200],
  ['`run` on a URL, to the first measured request', median(runs.map(({ firstMs }) => firstMs)), 4000],
  ['Between trials', median(runs.flatMap(({ gapsMs }) => gapsMs)), 500],
];
rmSync(dir, { recursive: true, force: true });
console.log(`node -e 0: ${floor.toFixed(0)} ms`);
console.log(
  table(
    ['', 'ms', '× node -e 0', 'target ms', ''],
    rows.map(([name, ms, target]) => [
      name,
      ms.toFixed(0),
      (ms / floor).toFixed(1),
      target.toFixed(0),
      ms <= target ? 'met' : 'MISSED',
    ]),
    1,
  ),
);
