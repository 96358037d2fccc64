import { createHash } from 'node:crypto';
import { InputError } from '../../core/errors.js';

/** Who holds a machine. */
export interface Tenancy {
  campaign: string;
  epoch: number;
  /** The plan's name for the machine. */
  host: string;
  /** Tells apart equal campaign ids in different stores. */
  store: string;
}

export interface SshTarget {
  address: string;
  user?: string;
  port?: number;
  identityFile?: string;
  sshOptions?: Record<string, string>;
  tunnel?: boolean;
}

/** How to get a shell on a machine. */
export type Access = { via: 'local' } | { via: 'ssh'; target: SshTarget } | { via: 'slurm'; job: string };

/** A machine that is held. It goes into workflow history, so it is small and has no secrets. */
export interface Machine {
  access: Access;
  /** The lease's entry on the machine. */
  lease: string;
  dir: string;
  bindAddress: string;
  /** What it takes to keep a rented machine, and to see whether it is still there. */
  rental?: Rental;
}

export interface Rental {
  list: string[];
  renew?: string[];
  workingDir?: string;
  ttlSeconds: number;
}

export interface Waiting {
  held: false;
  waitingFor: string;
  /** The machine exists, and costs money while we wait. */
  billed?: boolean;
}

export function leaseMs(): number {
  const text = process.env.SEATRIAL_LEASE_SECONDS || '60';
  if (!/^[1-9]\d{0,5}$/.test(text)) {
    throw new InputError(`SEATRIAL_LEASE_SECONDS must be a whole number from 1 to 999999, not "${text}".`);
  }
  return Number(text) * 1000;
}

export const digest = (...parts: string[]): string =>
  createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 12);

/** What all epochs of a tenancy's name begin with. Lower case and short, as clouds want their names. */
function familyOf({ campaign, host, store }: Tenancy): string {
  const words =
    campaign
      .toLowerCase()
      .slice(0, 20)
      .match(/[a-z0-9]+/g) ?? [];
  return ['seatrial', ...words, digest(store, campaign, host), 'e'].join('-');
}

/** The name of a tenancy's folder, lease, job or rental. */
export const nameOf = (tenancy: Tenancy): string => `${familyOf(tenancy)}${tenancy.epoch}`;

export const isOurName = (name: string): boolean => /^seatrial(-[a-z0-9]+)*-[0-9a-f]{12}-e\d+(-j\d+)?$/.test(name);

/** Which epoch of this tenancy a job or rental belongs to, if any. */
export function epochOf(name: string, tenancy: Tenancy): number | undefined {
  const family = familyOf(tenancy);
  return isOurName(name) && name.startsWith(family) ? Number(name.slice(family.length)) : undefined;
}
