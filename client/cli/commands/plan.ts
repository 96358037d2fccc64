import { type Command, InvalidArgumentError } from 'commander';

/** Gathers repeated `--input NAME=VALUE` flags. */
export function parseInput(pair: string, earlier: Record<string, string> = {}): Record<string, string> {
  const at = pair.indexOf('=');
  if (at < 1) throw new InvalidArgumentError('Write it as NAME=VALUE.');
  const name = pair.slice(0, at);
  if (Object.hasOwn(earlier, name)) throw new InvalidArgumentError(`${name} is given twice.`);
  return { ...earlier, [name]: pair.slice(at + 1) };
}

export const INPUT_FLAG = [
  '--input <name=value>',
  "a value for one of the plan's inputs (repeatable)",
  parseInput,
] as const;
export const ONLY_FLAG = ['--only <glob>', 'keep what matches: deployment, scenario or deployment/scenario'] as const;

export function addPlanCommands(_program: Command): void {}
