// A process beside the embedded Temporal server, which stops it once nobody has used it for a while.
import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { withLock } from '../lock.js';
import { isRunning, type ProcessMark } from '../processes.js';
import { hasUsers, temporalPath } from './state.js';

const LINGER_MS = 3000;

const server: ProcessMark = JSON.parse(process.argv[2] ?? '');

async function stop(): Promise<void> {
  for (const signal of ['SIGTERM', 'SIGKILL']) {
    if (isRunning(server)) process.kill(server.pid, signal);
    for (let waits = 0; waits < 60 && isRunning(server); waits++) await sleep(50);
  }
}

let usedAt = Date.now();
while (isRunning(server)) {
  await sleep(500);
  if (!existsSync(temporalPath())) await stop();
  else if (hasUsers()) usedAt = Date.now();
  else if (Date.now() - usedAt > LINGER_MS) {
    // Under the lock, a newcomer either is seen here or finds the server gone and starts another.
    await withLock(temporalPath('server'), async () => (hasUsers() ? undefined : stop())).catch(stop);
  }
}
