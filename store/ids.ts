import { randomBytes } from 'node:crypto';
import { InputError } from '../core/errors.js';

export const isCampaignId = (id: string): boolean => /^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$/.test(id);

export function checkCampaignId(id: string): string {
  if (isCampaignId(id)) return id;
  throw new InputError(
    `${JSON.stringify(id)} is not a campaign id: use up to 128 letters, digits, ".", "_" and "-", a letter or digit first.`,
  );
}

/** Such as `nightly-20261225-031500-9f2c`: one plan's campaigns sort by time. */
export function newCampaignId(name: string, now: Date = new Date()): string {
  const slug = name
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '-')
    .slice(0, 60)
    .replace(/^-|-$/g, '');
  const time = now.toISOString().slice(0, 19).replace(/[-:]/g, '').replace('T', '-');
  return `${slug || 'campaign'}-${time}-${randomBytes(2).toString('hex')}`;
}
