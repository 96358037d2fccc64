import type { Readings } from '../formats/sample.js';
import type { Gpu } from './gpus.js';
import { numberIn, withoutAbsent } from './readings.js';

const IDLE = 0x1;
/** The power cap, hardware slowdown, software and hardware thermal slowdown, and the power brake. */
const SLOWED = 0x4 | 0x8 | 0x20 | 0x40 | 0x80;
const IDLE_UTIL = 5;
const IDLE_PSTATE = 8;

/** 1 while a working GPU's clocks are held down. A GB10 at rest names its power cap, and not idleness, as the reason. */
export function throttled(reasons: number | undefined, util: number | undefined, pstate?: number): number | undefined {
  if (reasons === undefined) return undefined;
  const idle = reasons & IDLE || (util ?? 100) < IDLE_UTIL || (pstate ?? 0) >= IDLE_PSTATE;
  return !idle && reasons & SLOWED ? 1 : 0;
}

/** A spooled row: index, utilisation, memory, power, temperature, performance state and, if known, event reasons. */
export function parseNvidiaRow(row: string): { device: string; values: Readings }[] {
  const [index = '', util, memory, power, temperature, pstate, reasons = ''] = row.split(/, ?/);
  // A row that is still being written has no state yet, and its last number may be cut short.
  if (!/^\d+$/.test(index) || pstate === undefined) return [];
  const mask = /^0x[0-9a-f]{16}$/i.test(reasons) ? Number.parseInt(reasons.slice(-4), 16) : undefined;
  const values = withoutAbsent({
    'gpu.util': numberIn(util),
    'gpu.memory': numberIn(memory),
    'gpu.power': numberIn(power),
    'gpu.temperature': numberIn(temperature),
    'gpu.throttled': throttled(mask, numberIn(util), numberIn(pstate.slice(1))),
  });
  return [{ device: index, values }];
}

/** Rows of index, UUID, driver, total memory, used memory, power limit and name. */
export function parseNvidiaGpus(rows: string[]): Gpu[] {
  return rows.flatMap((row) => {
    const [index = '', uuid, driver, memory, used, limit, ...name] = row.split(/, ?/);
    if (!/^\d+$/.test(index) || !name.length) return [];
    return withoutAbsent({
      index: Number(index),
      name: name.join(', '),
      uuid: uuid?.startsWith('GPU-') ? uuid : undefined,
      driver: /^\d/.test(driver ?? '') ? driver : undefined,
      memoryMiB: numberIn(memory),
      usedMiB: numberIn(used),
      powerLimitW: numberIn(limit),
    });
  });
}

/** From `nvidia-smi -L`: the index of each GPU's UUID, and of each MIG instance's. */
export function parseNvidiaListing(lines: string[]): Map<string, number> {
  const indices = new Map<string, number>();
  let index: number | undefined;
  for (const line of lines) {
    index = numberIn(/^GPU (\d+):/.exec(line)?.[1]) ?? index;
    const uuid = /\(UUID: ([^)]+)\)/.exec(line)?.[1];
    if (uuid && index !== undefined) indices.set(uuid, index);
  }
  return indices;
}
