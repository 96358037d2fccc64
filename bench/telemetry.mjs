// What sampling costs the serving host, and what collecting a trial costs. Usage: node bench/telemetry.mjs [seconds]
import { setTimeout as sleep } from 'node:timers/promises';
import { meterSampler, withSampledHost } from './sampled-host.mjs';

const seconds = Number(process.argv[2] ?? 60);

async function medianMs(work) {
  const times = [];
  for (let i = 0; i < 11; i++) {
    const began = performance.now();
    await work();
    times.push(performance.now() - began);
  }
  return times.sort((a, b) => a - b)[5];
}

await withSampledHost(async ({ host, collect }) => {
  await sleep(3000);
  const [fromMs, reportCost] = [Date.now(), meterSampler(host)];
  await sleep(seconds * 1000);
  const window = { fromMs, untilMs: Date.now() };
  if (!reportCost()) process.exitCode = 1;

  const { samples, notes } = await collect(window);
  for (const source of new Set(samples.map((sample) => sample.source))) {
    const count = samples.filter((sample) => sample.source === source).length;
    console.log(`${source}: ${(count / seconds).toFixed(1)} samples a second`);
  }
  const [collectMs, floorMs] = [await medianMs(() => collect(window)), await medianMs(() => host.run(':'))];
  console.log(
    `Collecting them takes ${collectMs.toFixed(0)} ms, ${(collectMs / floorMs).toFixed(1)} times an empty script.`,
  );
  for (const note of notes) console.log(`Note: ${note}`);
});
