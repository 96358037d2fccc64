import { execFileSync } from 'node:child_process';
import { existsSync, writeFileSync } from 'node:fs';
import { cpus, release } from 'node:os';
import { join } from 'node:path';
import { Command, InvalidArgumentError } from 'commander';
import { clients } from './clients/index.mjs';
import { json } from './clients/output.mjs';
import { rows } from './rows/index.mjs';
import { cache, chooseCores, compile, say } from './setup.mjs';
import { judgeAll, renderTable } from './table.mjs';
import { runTrial } from './trial.mjs';

const someOf = (table) => (list) =>
  list.split(',').flatMap((word) => {
    const names = Object.keys(table).filter((name) => name === word || name.replace(/-\d+$/, '') === word);
    if (names.length === 0) throw new InvalidArgumentError(`Choose from ${Object.keys(table).join(', ')}.`);
    return names;
  });

const options = new Command('npm run bench -- load')
  .description('Measure Seatrial, a bare socket and the peers against a server that logs the truth.')
  .option('--clients <names>', `some of ${Object.keys(clients)} (default: all but generator)`, someOf(clients))
  .option('--rows <names>', `some of ${Object.keys(rows)}; "error" is all four (default: all)`, someOf(rows))
  .option('--add', 'add to the stored results, replacing only what is measured again')
  .option('--table', 'print the stored results and measure nothing')
  .option('--results <file>', 'where results are stored (default: bench/.cache/load.json or load-short.json)')
  .option('--short', 'smaller runs, for tuning')
  .option('--keep', "keep each run's folder: the client's output and the server's log")
  .parse()
  .opts();

const firstLine = (error) => error.message.split('\n')[0].replace(/\.$/, '');

function clientsOf({ clients: usual, cannot = [] }) {
  const standard = Object.keys(clients).filter((name) => name !== 'generator' && (usual?.includes(name) ?? true));
  return (options.clients ?? standard).filter((name) => !cannot.includes(name));
}

async function prepare(name, results) {
  try {
    const client = { name, ...(await clients[name].prepare()) };
    results.versions[name] = client.version;
    return client;
  } catch (error) {
    say(error.message);
    return { error: `could not be installed (${firstLine(error)})` };
  }
}

async function measure(results, save) {
  if (process.platform !== 'linux') throw new Error('This benchmark needs Linux, for epoll, taskset and /proc.');
  const bench = { cores: chooseCores(), truth: compile('truth'), meter: compile('meter'), keep: options.keep };
  const chosen = options.rows ?? Object.keys(rows);
  const prepared = {};
  for (const name of new Set(chosen.flatMap((row) => clientsOf(rows[row])))) {
    prepared[name] = await prepare(name, results);
  }
  execFileSync('taskset', ['-acp', String(bench.cores.server), String(process.pid)]);

  for (const row of chosen) {
    for (const name of clientsOf(rows[row])) {
      say(`${row}: ${name}`);
      const client = prepared[name];
      const context = { short: options.short, trial: (job) => runTrial(bench, client, job) };
      const result = client.error
        ? client
        : await rows[row].measure(context).catch((error) => ({ error: firstLine(error) }));
      if (result.error) say(`    ${result.error}`);
      results.rows[row] = { ...results.rows[row], [name]: result };
      save();
    }
  }
}

// Exiting, unlike dying of the signal, stops the client that is running.
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(130));

const path = options.results ?? join(cache, options.short ? 'load-short.json' : 'load.json');
if (options.table && !existsSync(path)) throw new Error(`There are no results in ${path} yet.`);
const machine = { cpu: cpus()[0].model, cores: cpus().length, kernel: release() };
const results = (options.add || options.table) && existsSync(path) ? json(path) : { machine, versions: {}, rows: {} };

if (!options.table) {
  results.short ||= options.short;
  await measure(results, () => writeFileSync(path, JSON.stringify({ ...results, table: judgeAll(results) }, null, 2)));
  say(`Results are in ${path}\n`);
}
console.log(renderTable(results));
