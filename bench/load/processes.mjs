import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, readdirSync, readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';

const TICKS_PER_SECOND = 100;
const sum = (values) => values.reduce((total, value) => total + Number(value), 0);

function ifAlive(action, otherwise) {
  try {
    return action();
  } catch (error) {
    if (error.code === 'ENOENT' || error.code === 'ESRCH') return otherwise;
    throw error;
  }
}

const read = (path) => ifAlive(() => readFileSync(`/proc/${path}`, 'utf8'), '');

function descendants(pid) {
  const threads = ifAlive(() => readdirSync(`/proc/${pid}/task`), []);
  const children = threads.flatMap((thread) => read(`${pid}/task/${thread}/children`).match(/\d+/g) ?? []);
  return children.flatMap((child) => [Number(child), ...descendants(child)]);
}

/** CPU seconds of a process with all its descendants, living or reaped. */
export function treeCpu(pid) {
  const ticks = (member) => sum(read(`${member}/stat`).split(') ').at(-1).split(' ').slice(11, 15));
  return sum([pid, ...descendants(pid)].map(ticks)) / TICKS_PER_SECOND;
}

/** Seconds that some cores have spent on any process. */
export function coresCpu(cores) {
  const lines = read('stat').split('\n');
  const ticks = (core) =>
    sum(
      lines
        .find((line) => line.startsWith(`cpu${core} `))
        .split(' ')
        .slice(1, 4),
    );
  return sum(cores.map(ticks)) / TICKS_PER_SECOND;
}

/** Follows each process's own high-water mark, which no sampling interval can miss. The result stops it. */
export function watchMemory(pid) {
  const peaks = new Map();
  let totalMiB = 0;
  const timer = setInterval(() => {
    const living = descendants(pid);
    for (const member of living) {
      const [, kiB] = /VmHWM:\s*(\d+)/.exec(read(`${member}/status`)) ?? [];
      if (kiB) peaks.set(member, kiB / 1024);
    }
    totalMiB = Math.max(totalMiB, sum(living.map((member) => peaks.get(member) ?? 0)));
  }, 50);
  return () => {
    clearInterval(timer);
    return { totalMiB, largestMiB: Math.max(...peaks.values()) };
  };
}

const signalTree = (pid, signal) => {
  for (const member of descendants(pid)) ifAlive(() => process.kill(member, signal));
};

/** Runs a command under the meter. `finished` gives its status and the CPU seconds of all that it started. */
export function startMetered({ meter, core, command, env, cwd, log, limitMs }) {
  const output = openSync(log, 'w');
  const child = spawn(meter, ['taskset', '-c', core, ...command].map(String), {
    cwd,
    env: { ...process.env, ...env },
    stdio: ['ignore', output, output, 'pipe'],
  });
  closeSync(output);
  const lines = createInterface({ input: child.stdio[3] })[Symbol.asyncIterator]();
  const nextNumber = async () => Number((await lines.next()).value?.split(' ')[1]);
  const kill = () => signalTree(child.pid, 'SIGKILL');
  process.once('exit', kill);

  async function finish() {
    const closed = once(child, 'close');
    const status = await Promise.race([nextNumber(), sleep(limitMs, 'timeout', { ref: false })]);
    if (status === 'timeout') kill();
    // What stays behind, such as an idle Temporal server, is asked to stop, and its stopping is counted.
    const steps = [setTimeout(signalTree, 1000, child.pid, 'SIGTERM'), setInterval(kill, 6000)];
    const cpu = await nextNumber();
    await closed;
    for (const step of steps) clearTimeout(step);
    process.off('exit', kill);
    return { status, cpu };
  }
  return { pid: child.pid, finished: finish() };
}
