import { lock } from 'proper-lockfile';

/** Runs `work` while no other process holds the lock of that path. A killed holder's lock lapses in 5 s. */
export async function withLock<T>(path: string, work: () => Promise<T>): Promise<T> {
  const release = await lock(path, {
    realpath: false,
    stale: 5000,
    update: 1000,
    retries: { retries: 18_000, factor: 1, minTimeout: 100 },
    // The default throws from a timer, which would end a process that was only frozen for a while.
    onCompromised: () => {},
  });
  try {
    return await work();
  } finally {
    await release().catch(() => {});
  }
}
