import { z } from 'zod';
import { readJson, sha256, toJson } from './documents.js';
import { type Store, within } from './store.js';

const lockSchema = z.object({
  formatVersion: z.literal(1),
  campaign: z.string(),
  epoch: z.number(),
  lane: z.string(),
  untilMs: z.number(),
});
type Lock = z.infer<typeof lockSchema>;
type Holder = Pick<Lock, 'campaign' | 'epoch' | 'lane'>;

const isHolder = (lock: Lock | undefined, { campaign, epoch, lane }: Holder): boolean =>
  lock?.campaign === campaign && lock.epoch === epoch && lock.lane === lane;

export interface StoreLock {
  /** Resolves to the campaign in the way, if there is one. */
  take(forMs: number): Promise<string | undefined>;
  /** False when another holds it by now. A term of 0 gives it up. */
  renew(forMs: number): Promise<boolean>;
}

/**
 * A lease that every user of a store sees. Each holder creates the next numbered key, so that create-if-absent
 * decides between rivals.
 */
export function storeLock(store: Store, name: string, holder: Holder): StoreLock {
  const turns = within(store, `locks/${sha256(name).slice(0, 16)}/`);
  const { campaign, epoch, lane } = holder;
  const term = (forMs: number): string =>
    toJson({ formatVersion: 1, campaign, epoch, lane, untilMs: forMs && Date.now() + forMs } satisfies Lock);

  async function latest(): Promise<{ turn: number; lock?: Lock }> {
    const turn = Math.max(0, ...(await turns.list('')).map(({ key }) => Number(key)));
    return { turn, lock: await readJson(turns, String(turn), lockSchema) };
  }

  async function renew(forMs: number): Promise<boolean> {
    const { turn, lock } = await latest();
    if (isHolder(lock, holder)) await turns.put(String(turn), term(forMs));
    return isHolder(lock, holder);
  }

  async function take(forMs: number): Promise<string | undefined> {
    for (;;) {
      const { turn, lock } = await latest();
      const ours = isHolder(lock, holder);
      const free = !lock || lock.untilMs < Date.now() || (lock.campaign === campaign && lock.epoch < epoch);
      if (!free && !ours) return lock.campaign;
      if (free && !(await turns.putIfAbsent(String(turn + 1), term(forMs)))) continue;
      if (free) await turns.delete(String(turn));
      if (await renew(forMs)) return undefined;
    }
  }

  return { take, renew };
}
