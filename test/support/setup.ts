import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll } from 'vitest';

fc.configureGlobal({ seed: 20261225, numRuns: 100 });

// A developer's own cluster, store, campaigns and machine lease must never meet a test's.
for (const name of Object.keys(process.env)) {
  if (/^(TEMPORAL_|AWS_|SEATRIAL_(STORE|WORKER))/.test(name)) delete process.env[name];
}
const root = mkdtempSync(join(tmpdir(), 'seatrial-test-'));
process.env.SEATRIAL_TEST_ROOT = root;
process.env.SEATRIAL_HOME = join(root, 'home');
process.env.SEATRIAL_LEASE_DIR = join(root, 'leases');
process.env.TEMPORAL_CONFIG_FILE = join(root, 'no-temporal.toml');

afterAll(() => rmSync(root, { recursive: true, force: true, maxRetries: 5 }));
