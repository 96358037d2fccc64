// npm run bench -- [NAME...] [FLAG...]: runs the named benchmarks in turn, each with the flags. The default is `load`.
import { existsSync, readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { execa } from 'execa';

const here = import.meta.dirname;
const scripts = new Map(
  readdirSync(here)
    .filter((entry) => entry !== 'run.mjs')
    .map((entry) => [
      basename(entry, '.mjs'),
      entry.endsWith('.mjs') ? join(here, entry) : join(here, entry, 'main.mjs'),
    ])
    .filter(([, script]) => existsSync(script)),
);

const words = process.argv.slice(2);
const firstFlag = words.findIndex((word) => word.startsWith('-'));
const flags = firstFlag < 0 ? [] : words.splice(firstFlag);
const unknown = words.find((name) => !scripts.has(name));
if (unknown) {
  console.error(`There is no benchmark "${unknown}". Choose from: ${[...scripts.keys()].join(', ')}.`);
  process.exit(2);
}

for (const name of words.length ? words : ['load']) {
  const { failed } = await execa(process.execPath, [scripts.get(name), ...flags], { stdio: 'inherit', reject: false });
  if (failed) process.exitCode = 1;
}
