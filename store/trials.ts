import { type Trial, trialSchema } from '../core/formats/trial.js';
import { DamagedError, readJson } from './documents.js';
import { keys } from './layout.js';
import type { Store } from './store.js';

/** Undefined until the trial counts. Its records are not read. */
export async function readTrial(
  pkg: Store,
  deployment: string,
  code: string,
  repeat: number,
): Promise<Trial | undefined> {
  const key = keys.trial(deployment, code, repeat);
  const trial = await readJson(pkg, key, trialSchema);
  if (trial && keys.trial(trial.deployment, trial.scenario.code, trial.repeat) !== key) {
    throw new DamagedError(`${pkg.locate(key)} is damaged: it describes another trial.`);
  }
  return trial;
}
