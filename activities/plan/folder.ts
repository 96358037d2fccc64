import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import type { Problem } from '../../core/errors.js';
import type { InputFile } from '../../core/grid/scenario.js';
import type { Contents, FileUse, Folder } from '../../core/plan/folder.js';
import { isMap, type Mistake, type Path } from '../../core/plan/mistakes.js';
import type { Entry, Plan } from '../../core/plan/parse.js';
import type { WorkloadEntry } from '../../core/plan/schema.js';
import type { GraderSpec } from '../../core/quality/spec.js';
import { cannotRead, resolveFrom } from './paths.js';
import type { Shelf } from './shelf.js';

const all = <Value>(axis: Value | Value[] | undefined): Value[] => [axis ?? []].flat() as Value[];

export function namedFiles({ value, path }: Entry<WorkloadEntry>): { name: string; use: FileUse; path: Path }[] {
  const named = (use: FileUse, keys: string[], names: string[]) =>
    names.map((name) => ({ name, use, path: [...path, ...keys] }));
  const fileOf = (source: unknown) => (isMap(source) ? all(source.file as string | string[] | undefined) : []);
  const traces = all(value.trace).flatMap((source) => (typeof source === 'string' ? source : fileOf(source)));
  const sources = all(value.images).flatMap(({ source }) => all(source));
  const sets = all(value.modality ?? (value.grader && 'quality')).filter((one) => one === 'asr' || one === 'quality');
  return [
    ...named('prompts', ['prompts'], all(value.prompts).flatMap(fileOf)),
    ...named('trace', ['trace'], traces),
    ...named('pictures', ['images', 'source'], sources),
    ...sets.flatMap((use) => named(use, ['dataset'], all(value.dataset))),
  ];
}

export interface PlanFolder extends Folder {
  /** Where these files lie, with the media that they name. */
  locate(files: InputFile[]): { sha256: string; path: string }[];
  /** Bad lines inside the files. */
  problems: Problem[];
}

/** Counts a data set's rows. A fault of the grader itself is a mistake of the plan. */
async function checkGraded(shelf: Shelf, file: string, grader: GraderSpec, path: Path, mistakes: Mistake[]) {
  const { checkDataset } = await import('../quality/dataset.js');
  const { rows, problems } = await checkDataset(file, grader);
  for (const problem of problems) {
    if (problem.file) shelf.problems.push(problem);
    else mistakes.push({ path: [...path, 'grader'], message: problem.message });
  }
  return rows;
}

/** Hashes and checks the prompts, traces, data sets and media that a plan names. */
export async function openFolder(dir: string, plan: Plan, mistakes: Mistake[]): Promise<PlanFolder> {
  const shelf: Shelf = { paths: new Map(), members: new Map(), problems: [] };
  const found = new Map<string, { file: InputFile } & Partial<Contents>>();
  const keyOf = (path: string, use: FileUse) => `${use} ${resolveFrom(dir, path)}`;
  const graded = new Set<string>();
  for (const workload of plan.workloads) {
    for (const { name, use, path } of namedFiles(workload)) {
      const [absolute, key] = [resolveFrom(dir, name), keyOf(name, use)];
      const { readers } = await import('./readers.js');
      try {
        const read = found.get(key) ?? (await readers[use](shelf, absolute));
        found.set(key, read);
        for (const grader of use === 'quality' ? all(workload.value.grader) : []) {
          if (graded.has(key + JSON.stringify(grader))) continue;
          graded.add(key + JSON.stringify(grader));
          read.rows = await checkGraded(shelf, absolute, grader, workload.path, mistakes);
        }
      } catch (error) {
        mistakes.push({ path, message: cannotRead(absolute, error) });
      }
    }
  }
  return {
    resolve: (path) => resolveFrom(dir, path),
    exists: (path) => existsSync(resolveFrom(dir, path)),
    // An unreadable file is a mistake already; its name still serves to check the rest of the plan.
    file: (path, use) => found.get(keyOf(path, use))?.file ?? { name: basename(path), sha256: '', bytes: 0 },
    contents: (path, use) => ({ rows: 0, media: [], hasImageUrls: false, ...found.get(keyOf(path, use)) }),
    locate(files) {
      const named = new Set(files.flatMap(({ sha256, media }) => (media ? [sha256, media.sha256] : sha256)));
      const wanted = new Set([...named].flatMap((sha256) => [sha256, ...(shelf.members.get(sha256) ?? [])]));
      return [...shelf.paths].filter(([sha256]) => wanted.has(sha256)).map(([sha256, path]) => ({ sha256, path }));
    },
    problems: shelf.problems,
  };
}
