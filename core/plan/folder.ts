import type { InputFile } from '../grid/scenario.js';

/** What expansion needs to know of the disk around a plan. */
export interface Folder {
  /** The absolute form of a path in the plan. */
  resolve(path: string): string;
  exists(path: string): boolean;
  /** A prompt or trace file that the plan names. */
  file(path: string): InputFile;
}

const looksLikePath = (text: string): boolean => /^(\/|(~|\.\.?)(\/|$))/.test(text);

/** Models and tokenizers are hub names unless they are written as paths or lie beside the plan. */
export const pathOrName = (text: string, folder: Folder): string =>
  looksLikePath(text) || folder.exists(text) ? folder.resolve(text) : text;
