import { stat } from 'node:fs/promises';
import { basename, dirname } from 'node:path';
import type { Problem } from '../../core/errors.js';
import type { InputFile } from '../../core/grid/scenario.js';
import type { MediaKind } from '../../core/media.js';
import type { Contents, FileUse } from '../../core/plan/folder.js';
import { checkPromptFile, checkRows, checkTraceFile } from '../load/check-files.js';
import { clipRows } from '../media/clip-rows.js';
import { clipsIn, manifestIn, picturesIn } from '../media/folders.js';
import { capped, type Mention, shelveMedia } from './media.js';
import { type Shelf, shelveFile, shelveText } from './shelf.js';

type Reader = (shelf: Shelf, path: string) => Promise<{ file: InputFile } & Partial<Contents>>;

const prompts: Reader = async (shelf, path) => {
  const file = await shelveFile(shelf, path);
  const kinds = new Set<MediaKind>();
  const mentions: Mention[] = [];
  const bareLines: number[] = [];
  let [rows, hasImageUrls] = [0, false];
  const problems = await checkPromptFile(path, ({ messages }, line) => {
    const all = messages.flatMap(({ media = [] }) => media);
    rows++;
    if (all.length === 0) bareLines.push(line);
    for (const { kind } of all) kinds.add(kind);
    hasImageUrls ||= all.some(({ kind, url }) => kind === 'image' && url);
    const media = all.flatMap(({ kind, path: named }) => (named ? { kind, path: named } : []));
    if (media.length > 0) mentions.push({ place: { file: path, line }, media });
  });
  shelf.problems.push(...problems);
  return {
    file: { ...file, media: await shelveMedia(shelf, dirname(path), mentions) },
    media: [...kinds],
    hasImageUrls,
    rows,
    bareLines,
  };
};

const trace: Reader = async (shelf, path) => {
  const file = await shelveFile(shelf, path);
  shelf.problems.push(...(await checkTraceFile(path)));
  return { file };
};

/** A folder is stored as a list of its files. */
async function shelveFolder(shelf: Shelf, folder: string, kind: MediaKind, paths: string[], rows: object[]) {
  const list = rows.map((row) => `${JSON.stringify(row)}\n`).join('');
  const mentions = paths.map((path) => ({ place: {}, media: [{ kind, path }] }));
  const file = await shelveText(shelf, `${basename(folder)}.jsonl`, list);
  return { file: { ...file, media: await shelveMedia(shelf, folder, mentions) }, rows: rows.length };
}

const pictures: Reader = async (shelf, folder) => {
  if (!(await stat(folder)).isDirectory()) throw new Error('it must be a folder of pictures');
  const paths = await picturesIn(folder);
  if (paths.length === 0) throw new Error('the folder has no PNG, JPEG, WebP or GIF files');
  const rows = paths.map((image) => ({ image }));
  return shelveFolder(shelf, folder, 'image', paths, rows);
};

const manifest: Reader = async (shelf, path) => {
  const file = await shelveFile(shelf, path);
  const mentions: Mention[] = [];
  const problems = await checkRows(path, clipRows, ({ audio }, line) =>
    mentions.push({ place: { file: path, line }, media: [{ kind: 'audio', path: audio }] }),
  );
  shelf.problems.push(...problems);
  return { file: { ...file, media: await shelveMedia(shelf, dirname(path), mentions) }, rows: mentions.length };
};

const asr: Reader = async (shelf, path) => {
  if (!(await stat(path)).isDirectory()) return manifest(shelf, path);
  const listed = await manifestIn(path);
  if (listed) return manifest(shelf, listed);
  const problems: Problem[] = [];
  const clips = await clipsIn(path, problems);
  shelf.problems.push(...capped(problems));
  const paths = clips.map(({ audio }) => audio);
  return shelveFolder(shelf, path, 'audio', paths, clips);
};

/** Its rows are counted with each grader that must mark them. */
const quality: Reader = async (shelf, path) => ({ file: await shelveFile(shelf, path) });

/** Each hashes what a plan names and notes its bad lines. It throws the cause if there is nothing to read. */
export const readers: Record<FileUse, Reader> = { prompts, trace, pictures, asr, quality };
