import { createHash } from 'node:crypto';
import { createReadStream, existsSync } from 'node:fs';
import { stat } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, resolve } from 'node:path';
import { messageOf, type Problem } from '../../core/errors.js';
import type { InputFile } from '../../core/grid/scenario.js';
import type { Folder } from '../../core/plan/folder.js';
import { isMap, type Mistake } from '../../core/plan/mistakes.js';
import type { Plan } from '../../core/plan/parse.js';

const causes: Record<string, string> = {
  ENOENT: 'there is no such file',
  ENOTDIR: 'there is no such file',
  EISDIR: 'it is a folder',
  EACCES: 'you may not read it',
};

export const cannotRead = (path: string, error: unknown): string =>
  `Cannot read ${path}: ${causes[(error as NodeJS.ErrnoException).code ?? ''] ?? messageOf(error)}.`;

export const resolveFrom = (dir: string, path: string): string => resolve(dir, path.replace(/^~(?=\/|$)/, homedir));

async function describeFile(path: string): Promise<InputFile> {
  const status = await stat(path);
  if (!status.isFile()) throw new Error(status.isDirectory() ? causes.EISDIR : 'it is not a regular file');
  const hash = createHash('sha256');
  let bytes = 0;
  for await (const chunk of createReadStream(path)) {
    hash.update(chunk);
    bytes += chunk.length;
  }
  return { name: basename(path), sha256: hash.digest('hex'), bytes };
}

function namedFiles({ workloads }: Plan) {
  return workloads.flatMap(({ value, path }) =>
    (['prompts', 'trace'] as const).flatMap((key) =>
      [value[key] ?? []]
        .flat()
        .flatMap((source) => (isMap(source) ? ('file' in source ? source.file : []) : key === 'trace' ? source : []))
        .map((name) => ({ name, key, path: [...path, key] })),
    ),
  );
}

export interface PlanFolder extends Folder {
  /** The path of each file that was read, by its hash. */
  paths: Map<string, string>;
  /** Bad lines inside those files. */
  problems: Problem[];
}

/** Hashes and checks the prompt and trace files that a plan names. */
export async function openFolder(dir: string, plan: Plan, mistakes: Mistake[]): Promise<PlanFolder> {
  const files = new Map<string, InputFile>();
  const checked = new Set<string>();
  const problems: Problem[] = [];
  for (const { name, key, path } of namedFiles(plan)) {
    const absolute = resolveFrom(dir, name);
    try {
      files.set(absolute, files.get(absolute) ?? (await describeFile(absolute)));
    } catch (error) {
      mistakes.push({ path, message: cannotRead(absolute, error) });
      continue;
    }
    if (checked.has(`${key} ${absolute}`)) continue;
    checked.add(`${key} ${absolute}`);
    const { checkPromptFile, checkTraceFile } = await import('../load/check-files.js');
    problems.push(...(await (key === 'trace' ? checkTraceFile : checkPromptFile)(absolute)));
  }
  return {
    resolve: (path) => resolveFrom(dir, path),
    exists: (path) => existsSync(resolveFrom(dir, path)),
    // An unreadable file is a mistake already; its name still serves to check the rest of the plan.
    file: (path) => files.get(resolveFrom(dir, path)) ?? { name: basename(path), sha256: '', bytes: 0 },
    paths: new Map([...files].map(([path, { sha256 }]) => [sha256, path])),
    problems,
  };
}
