import { PermanentError } from '../../core/errors.js';
import type { HostSpec } from '../../core/grid/host.js';
import { releaseLease, renewLease, takeLease } from './lease.js';
import { type Machine, nameOf, type Tenancy, type Waiting } from './machine.js';

export { leaseMs, type Machine, type Tenancy } from './machine.js';
export { openHost } from './open.js';
export { releaseOrigin, renewOrigin, takeOrigin } from './origin.js';

const access = { via: 'local' } as const;

export async function takeHost(
  spec: HostSpec,
  tenancy: Tenancy,
  signal?: AbortSignal,
): Promise<{ held: true; machine: Machine } | Waiting> {
  if (spec.provider !== 'local' && spec.provider !== 'worker')
    throw new PermanentError(`No provider ${spec.provider}.`);
  const taken = await takeLease(access, 'host', tenancy, signal);
  if (!taken.held) return taken;
  return { held: true, machine: { access, lease: taken.lease, dir: taken.dir, bindAddress: '127.0.0.1' } };
}

export async function renewHost(machine: Machine, tenancy: Tenancy): Promise<void> {
  await renewLease(machine.access, machine.lease, tenancy.host);
}

export async function releaseHost(_spec: HostSpec, tenancy: Tenancy): Promise<void> {
  await releaseLease(access, 'host', nameOf(tenancy));
}
