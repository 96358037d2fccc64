import { HostLostError } from '../../core/errors.js';
import { type Access, digest, leaseMs, nameOf, type Tenancy, type Waiting } from './machine.js';
import { program } from './scripts.js';
import { outputOf } from './shell.js';

/** A scope is what a lease keeps others out of: `host`, a job, or an origin. */
export async function takeLease(
  access: Access,
  scope: string,
  tenancy: Tenancy,
  signal?: AbortSignal,
): Promise<{ held: true; lease: string; dir: string } | Waiting> {
  const { campaign, epoch, store } = tenancy;
  const holder = [digest(store, campaign), epoch, campaign.replace(/\s+/g, ' ')];
  const script = program('take', scope, nameOf(tenancy), leaseMs() / 1000, ...holder);
  const [outcome, detail = '', dir = ''] = (await outputOf(access, script, { signal })).split('\n');
  return outcome === 'held' ? { held: true, lease: detail, dir } : { held: false, waitingFor: `campaign ${detail}` };
}

export const leaseLost = (what: string): HostLostError =>
  new HostLostError(`The lease on ${what} has lapsed, or has passed to another run.`);

export async function renewLease(access: Access, lease: string, what: string): Promise<void> {
  const timeoutMs = Math.max(leaseMs() / 3, 10_000);
  const outcome = await outputOf(access, program('renew', lease, leaseMs() / 1000), { timeoutMs });
  if (outcome.trim() !== 'held') throw leaseLost(what);
}

export async function releaseLease(access: Access, scope: string, name: string): Promise<void> {
  await outputOf(access, program('release', scope, name));
}
