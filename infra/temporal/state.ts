import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { homeDir } from '../paths.js';
import { isRunning, markOf, type ProcessMark } from '../processes.js';

export interface EmbeddedState {
  port: number;
  server: ProcessMark;
  keeper?: ProcessMark;
}

export const temporalPath = (...names: string[]): string => join(homeDir(), 'temporal', ...names);

function write(path: string, value: unknown): void {
  const draft = temporalPath(`draft-${process.pid}`);
  writeFileSync(draft, JSON.stringify(value));
  renameSync(draft, path);
}

/** A file that a power cut left empty counts as absent. */
function read<T>(path: string): T | undefined {
  try {
    return JSON.parse(readFileSync(path, 'utf8'));
  } catch {
    return undefined;
  }
}

export const readState = (): EmbeddedState | undefined => read(temporalPath('server.json'));
export const writeState = (state: EmbeddedState): void => write(temporalPath('server.json'), state);

/** Keeps the server up for as long as this process lives. */
export function registerUser(): void {
  mkdirSync(temporalPath('users'), { recursive: true });
  write(temporalPath('users', String(process.pid)), markOf(process.pid));
}

export function hasUsers(): boolean {
  if (!existsSync(temporalPath('users'))) return false;
  return readdirSync(temporalPath('users')).some((name) => {
    const mark = read<ProcessMark>(temporalPath('users', name));
    if (mark && isRunning(mark)) return true;
    rmSync(temporalPath('users', name), { force: true });
    return false;
  });
}
