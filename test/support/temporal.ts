import { connect } from 'node:net';
import { join } from 'node:path';
import { execa } from 'execa';
import getPort from 'get-port';
import { ensureProgram } from '../../infra/programs.js';
import { cliPath, until } from './cli.js';
import { tempDir } from './files.js';

const listens = (port) =>
  new Promise((resolve) => {
    const socket = connect(port, '127.0.0.1');
    socket.on('error', () => resolve(false)).on('connect', () => resolve(Boolean(socket.destroy())));
  });

/** A Temporal server of its own, as a cluster is. `start` brings it back on the same database after `kill`. */
export async function startTemporal() {
  const program = await ensureProgram('temporal', console.error);
  const port = await getPort({ host: '127.0.0.1' });
  const args = ['server', 'start-dev', '--headless', '--ip', '127.0.0.1', '--port', String(port)];
  args.push('--db-filename', join(tempDir(), 'temporal.db'), '--sqlite-pragma', 'journal_mode=WAL');
  const address = `127.0.0.1:${port}`;
  let server;
  async function start() {
    server = execa(program, args, { stdio: 'ignore', reject: false });
    await until(() => listens(port));
  }
  async function kill() {
    server.kill('SIGKILL');
    await server;
  }
  await start();
  const cli = async (...words) => (await execa(program, [...words, '--address', address])).stdout;
  return { address, env: { TEMPORAL_ADDRESS: address }, start, kill, cli };
}

/** `seatrial worker` with a home of its own. */
export async function startWorker(name, variables, flags = []) {
  const env = { SEATRIAL_HOME: tempDir(), ...variables };
  let child;
  let log = '';
  async function start() {
    const from = log.length;
    child = execa(process.execPath, [cliPath, 'worker', '--name', name, ...flags], {
      env,
      reject: false,
      buffer: false,
    });
    child.stderr.on('data', (text) => {
      log += text;
    });
    await until(() => log.includes('serves', from), 200_000);
  }
  async function kill() {
    child.kill('SIGKILL');
    await child;
  }
  await start();
  return {
    name,
    start,
    kill,
    signal: (signal) => process.kill(child.pid, signal),
    pid: () => child.pid,
    log: () => log,
  };
}
