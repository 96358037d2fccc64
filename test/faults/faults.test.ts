import { appendFileSync } from 'node:fs';
import { randomInt, randomLcg } from 'd3-random';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { newUser } from '../support/cli.js';
import { canRunSshHosts } from '../support/netns.js';
import { startS3 } from '../support/s3.js';
import { matrix, stages } from './faults.js';
import { startRig } from './rig.js';
import { runTrip } from './trip.js';

// `FAULTS=200` is the soak. It goes through the whole matrix before it draws any cell a second time.
const count = Number(process.env.FAULTS ?? 4);
const rigs = Number(process.env.FAULT_RIGS ?? 1);
const draw = randomInt.source(randomLcg(Number(process.env.FAULT_SEED ?? 1)));

/** Packs the drawn cells into campaigns, at most one for each stage. */
function drawTrips() {
  const trips = [];
  const order = Object.keys(stages);
  // After a late cancel nothing is left to measure, so no later stage would come.
  const endsTrip = ({ stage, fault }) => fault === 'cancel' && order.indexOf(stage) > order.indexOf('trial');
  const fits = (a, b) => {
    const [early, late] = [a, b].sort((x, y) => order.indexOf(x.stage) - order.indexOf(y.stage));
    // Nor is a server launched again after the last trial.
    const noServerLeft = early.stage === 'telemetry' && [early, late].every(({ fault }) => fault.startsWith('server'));
    return early.stage !== late.stage && !endsTrip(early) && !noServerLeft;
  };
  for (let drawn = 0, deck = []; drawn < count; drawn++) {
    if (deck.length === 0) deck = [...matrix];
    const strike = { ...deck.splice(draw(deck.length)(), 1)[0], outageMs: draw(1000, 8000)() };
    const trip = trips.find((strikes) => strikes.every((other) => fits(other, strike)));
    if (trip) trip.push(strike);
    else trips.push([strike]);
  }
  return trips.map((strikes) => strikes.sort((a, b) => order.indexOf(a.stage) - order.indexOf(b.stage)));
}

describe.skipIf(!canRunSshHosts)('a campaign finishes by itself, whole and exactly once', () => {
  const trips = drawTrips().map((strikes, index) => ({ id: `trip${index}`, strikes }));
  let s3;
  beforeAll(async () => {
    s3 = await startS3();
    Object.assign(process.env, s3.env);
  });
  afterAll(() => s3?.stop());

  test('after seeded faults', { timeout: 300_000 * count }, async () => {
    const hits = [];
    const failures = [];
    const note = (entry) =>
      process.env.FAULT_LOG && appendFileSync(process.env.FAULT_LOG, `${JSON.stringify(entry)}\n`);
    async function work() {
      let rig;
      for (let trip = trips.shift(); trip; trip = trips.shift()) {
        rig ??= await startRig(s3);
        try {
          const struck = await runTrip(rig, newUser(rig.env), trip.id, trip.strikes);
          hits.push(...struck);
          note({ id: trip.id, struck });
        } catch (error) {
          const failure = {
            ...trip,
            error: error.stack,
            actual: error.actual,
            logs: rig.workers.map(({ log }) => log()),
          };
          failures.push(failure);
          note(failure);
          await rig.stop();
          rig = undefined;
        }
      }
      await rig?.stop();
    }
    await Promise.all(Array.from({ length: rigs }, work));
    expect(failures).toEqual([]);
    expect(hits).toHaveLength(count);
  });
});
