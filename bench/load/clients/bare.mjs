import { join } from 'node:path';
import { json } from './output.mjs';

export async function bare() {
  return {
    version: `Node ${process.versions.node}`,
    start(job, dir) {
      const settings = JSON.stringify({ ...job, out: join(dir, 'requests.json') });
      return { command: [process.execPath, join(import.meta.dirname, 'bare-main.mjs'), settings] };
    },
    read: (dir) => json(join(dir, 'requests.json')),
  };
}
