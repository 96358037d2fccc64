import type { RunOptions, ShellResult } from './host.js';
import type { Access } from './machine.js';
import { openSession } from './session.js';

export async function runOn(_access: Access, script: string, options: RunOptions = {}): Promise<ShellResult> {
  const session = openSession(['/bin/sh']);
  return session.run(script, options).finally(session.close);
}

/** The output of a script that must succeed. */
export async function outputOf(access: Access, script: string, options: RunOptions = {}): Promise<string> {
  const { stdout, stderr, exitCode } = await runOn(access, script, { timeoutMs: 120_000, ...options });
  if (exitCode !== 0) throw new Error(stderr.trim() || `A script on the host ended with code ${exitCode}.`);
  return stdout;
}
