import { closedLoop, deploymentOf, scenarioOf, writePackage, ZERO } from '../support/package.js';

const inventory = {
  hostname: 'gpu-01',
  os: 'Linux 6.8',
  cpu: { model: 'Example CPU', cores: 32 },
  ramMiB: 262_144,
  disk: { totalGiB: 2000, freeGiB: 1200 },
  nics: [{ name: 'eth0', speedMbps: 25_000 }],
  gpus: [{ index: 0, name: 'Example GPU 96GB', memoryMiB: 98_304, powerLimitW: 600 }],
  driver: '580.1',
};

export const shaped = (isl, concurrency, more = {}) =>
  scenarioOf({ code: `isl${isl}-osl16-c${concurrency}`, isl: { mean: isl, stddev: 0 }, concurrency, ...more });

/** A made-up server whose first token comes later with load and prompt length, `speed` times as fast as the first. */
function modelledTrial({ speed = 1, price }, { concurrency, isl }, repeat, perUser) {
  const drift = 1 + 0.02 * Math.sin(repeat * 2 + concurrency);
  const wait = ((30 + (isl.mean / 128) * 1.5 * concurrency ** 1.25) / speed) * drift;
  const records = closedLoop({
    concurrency,
    requests: perUser * concurrency,
    ttft: (index) => wait * (0.6 + ((index * 0.618) % 1) ** 2),
    tpot: (8 + concurrency * 0.25) / speed,
    fields: { isl: isl.mean },
  });
  const end = records.at(-1).endedMs;
  const samples = Array.from({ length: 13 }, (_, tick) => ({
    atMs: ZERO + (end * tick) / 12,
    source: 'test',
    device: '0',
    values: {
      'gpu.util': Math.min(99, 40 + concurrency + (tick % 3) * 4),
      'gpu.power': 250 + Math.min(300, 4 * concurrency) + (tick % 4) * 9,
      'server.kvCache': Math.min(100, (concurrency * isl.mean) / 400 + tick / 4),
    },
  }));
  return { records, samples: price ? undefined : samples };
}

/** A package of made-up measurements on one priced GPU, with rules and a baseline. */
export function writeFleet({
  deployments = [
    { id: 'tiny-bf16', precision: 'bf16' },
    { id: 'tiny-fp8', precision: 'fp8', speed: 1.6 },
  ],
  lengths = [128],
  loads = [1, 8, 32, 64],
  repeats = 1,
  perUser = 8,
  ...rest
} = {}) {
  return writePackage({
    question: 'How many concurrent chats can one GPU carry, and which precision should serve them?',
    hosts: { local: { provider: 'local', hourlyCost: 1.8 } },
    deployments: deployments.map((own) =>
      deploymentOf(own.price ? own : { framework: 'vllm', host: 'local', params: { 'max-num-seqs': 256 }, ...own }),
    ),
    scenarios: lengths.flatMap((isl) => loads.map((load) => shaped(isl, load, { repeats }))),
    rules: ['ttft.p95 < 300ms', 'errorRate == 0'],
    baseline: deployments[0].id,
    trial: (deployment, scenario, repeat) => modelledTrial(deployment, scenario, repeat, perUser),
    launch: ({ model, price }) =>
      price ? {} : { inventory, server: { commands: [['vllm', 'serve', model, '--max-num-seqs=256']], startupS: 41 } },
    ...rest,
  });
}
