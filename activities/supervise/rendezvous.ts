// The machines of a split trial share only the store, so they compare clocks and agree on a start through it.
// Each keeps writing its time and reading the other's. The least delay seen each way bounds the offset.
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { readJson, toJson } from '../../store/documents.js';
import type { Store } from '../../store/store.js';

const BEAT_MS = 20;
const LEAST_BEATS = 15;
const START_AHEAD_MS = 1500;

/** A share's clock minus the leader's, and how far that may be off. */
const clockSchema = z.object({ offsetMs: z.number(), errorMs: z.number() });
export type Clock = z.infer<typeof clockSchema>;

const leaderSchema = z.object({
  atMs: z.number(),
  start: z.object({ atMs: z.number(), clocks: z.array(clockSchema) }).optional(),
});
const followerSchema = z.object({ atMs: z.number(), leastDelayMs: z.number(), beats: z.number() });

/** Resolves once every share is ready and has been told when to start. */
export async function leadStart(place: Store, count: number, signal: AbortSignal): Promise<void> {
  const leastDelaysMs = Array<number>(count).fill(Infinity);
  for (; ; await sleep(BEAT_MS, undefined, { signal })) {
    await place.put('leader.json', toJson({ atMs: Date.now() }));
    const clocks = await Promise.all(
      leastDelaysMs.map(async (least, index): Promise<Clock[]> => {
        const follower = await readJson(place, `follower-${index}.json`, followerSchema);
        if (!follower) return [];
        const back = Math.min(least, Date.now() - follower.atMs);
        leastDelaysMs[index] = back;
        const there = follower.leastDelayMs;
        return follower.beats < LEAST_BEATS ? [] : [{ offsetMs: (there - back) / 2, errorMs: (there + back) / 2 }];
      }),
    );
    if (clocks.flat().length < count) continue;
    const start = { atMs: Date.now() + START_AHEAD_MS, clocks: clocks.flat() };
    return place.put('leader.json', toJson({ atMs: Date.now(), start }));
  }
}

/** Says that a share is ready, and resolves to the common start on its own clock. */
export async function followStart(
  place: Store,
  index: number,
  signal: AbortSignal,
  now: () => number = Date.now,
): Promise<{ startMs: number; clock: Clock }> {
  for (let beats = 0, leastDelayMs = Infinity; ; await sleep(BEAT_MS, undefined, { signal })) {
    const leader = await readJson(place, 'leader.json', leaderSchema);
    if (!leader) continue;
    const clock = leader.start?.clocks[index];
    if (leader.start && clock) {
      const startMs = leader.start.atMs + clock.offsetMs;
      if (startMs < now()) throw new Error('A load worker heard of the common start too late.');
      return { startMs, clock };
    }
    leastDelayMs = Math.min(leastDelayMs, now() - leader.atMs);
    await place.put(`follower-${index}.json`, toJson({ atMs: now(), leastDelayMs, beats: ++beats }));
  }
}
