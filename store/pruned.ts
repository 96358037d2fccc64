import { z } from 'zod';
import { fileRefSchema } from '../core/formats/trial.js';
import { readJson } from './documents.js';
import { keys } from './layout.js';
import type { Store } from './store.js';

/** `pruned.json`: written before any record is dropped. From then on the package's reports are final. */
const prunedSchema = z.object({
  formatVersion: z.literal(1),
  prunedAt: z.string(),
  /** The dropped files as the manifest listed them, so that a copy kept elsewhere can still be matched. */
  files: z.array(fileRefSchema),
});
export type Pruned = z.infer<typeof prunedSchema>;

export const readPruned = (pkg: Store): Promise<Pruned | undefined> => readJson(pkg, keys.pruned, prunedSchema);
