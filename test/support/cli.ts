import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { onTestFinished, vi } from 'vitest';
import { stringify } from 'yaml';
import { packagePath } from '../../infra/paths.js';
import { tempDir } from './files.js';

export const cliPath = packagePath('dist/client/cli/main.js');

export const until = (condition, timeout = 90_000) => vi.waitUntil(condition, { timeout, interval: 50 });

export const readLines = (path) =>
  readFileSync(path, 'utf8')
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));

/** Live processes whose environment or command line holds a text. */
export function processesWith(text) {
  return readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name) && Number(name) !== process.pid)
    .flatMap((pid) => {
      try {
        const command = readFileSync(`/proc/${pid}/cmdline`, 'utf8').replaceAll('\0', ' ').trim();
        const ours = command && (command + readFileSync(`/proc/${pid}/environ`, 'utf8')).includes(text);
        return ours ? [{ pid: Number(pid), command }] : [];
      } catch {
        return [];
      }
    });
}

export function signalAll(processes, signal = 'SIGKILL') {
  for (const { pid } of processes) {
    try {
      process.kill(pid, signal);
    } catch {}
  }
}

/** A user with a home, a lease folder and a working folder of their own. Their processes end with the test. */
export function newUser(variables = {}) {
  const dir = tempDir();
  const env = {
    SEATRIAL_HOME: join(dir, 'home'),
    SEATRIAL_LEASE_DIR: join(dir, 'leases'),
    NO_COLOR: '1',
    ...variables,
  };
  const processes = () => processesWith(dir);
  onTestFinished(() => signalAll(processes()));
  const start = (args, more = {}) =>
    execa(process.execPath, [cliPath, ...args], { cwd: dir, env: { ...env, ...more }, reject: false, stdin: 'ignore' });
  return {
    dir,
    env,
    start,
    processes,
    packageDir: (id) => join(env.SEATRIAL_HOME, 'store/campaigns', id),
    plan(plan, name = 'plan.yaml') {
      writeFileSync(join(dir, name), stringify({ name: 'test', ...plan }));
      return name;
    },
    async json(args, more = {}) {
      const result = await start([...args, '--json'], more);
      return { ...result, value: JSON.parse(result.stdout) };
    },
  };
}
