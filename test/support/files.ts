import { existsSync, mkdtempSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';

/** A new folder that is removed after the test file. */
export const tempDir = () => mkdtempSync(join(process.env.SEATRIAL_TEST_ROOT, 'dir-'));

export function tempFile(name, content) {
  const path = join(tempDir(), name);
  writeFileSync(path, content);
  return path;
}

/** Outside data lies beside the checkout when it is there at all. */
export const sharedData = resolve(import.meta.dirname, '../../../shared/data');
export const hasSharedData = existsSync(sharedData);
