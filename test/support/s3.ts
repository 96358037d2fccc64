import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { CreateBucketCommand, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import getPort from 'get-port';
import { vi } from 'vitest';
import { ensureProgram } from '../../infra/programs.js';
import { tempDir } from './files.js';

process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';

/** A real SeaweedFS server on loopback with one bucket. `env` points Seatrial at it. */
export async function startS3() {
  const weed = await ensureProgram('weed', console.error);
  const dir = tempDir();
  const flags = ['master', 'volume', 'filer', 's3'].flatMap((part) => [`${part}.port`, `${part}.port.grpc`]);
  const ports = {};
  for (const flag of flags) ports[flag] = await getPort({ host: '127.0.0.1' });
  const env = {
    AWS_ENDPOINT_URL: `http://127.0.0.1:${ports['s3.port']}`,
    AWS_ACCESS_KEY_ID: 'test-access-key',
    AWS_SECRET_ACCESS_KEY: 'test-secret-key',
    SEATRIAL_STORE: 's3://trials/team',
  };
  const client = new S3Client({
    endpoint: env.AWS_ENDPOINT_URL,
    region: 'us-east-1',
    forcePathStyle: true,
    credentials: { accessKeyId: env.AWS_ACCESS_KEY_ID, secretAccessKey: env.AWS_SECRET_ACCESS_KEY },
  });
  const args = `server -s3 -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.peers=none -master.telemetry=false
    -s3.port.iceberg=0 -master.volumeSizeLimitMB=256 -volume.max=64 -volume.preStopSeconds=0`.split(/\s+/);
  args.push(`-dir=${dir}`, ...flags.map((flag) => `-${flag}=${ports[flag]}`));
  const child = spawn(weed, args, { cwd: dir, env: { PATH: process.env.PATH, HOME: dir, ...env }, stdio: 'ignore' });
  const patiently = { timeout: 120_000, interval: 250 };
  await vi.waitFor(() => client.send(new CreateBucketCommand({ Bucket: 'trials' })), patiently);
  // A new server's first writes stall while it makes its volumes.
  for (const Key of ['first', 'second', 'third']) {
    await vi.waitFor(() => client.send(new PutObjectCommand({ Bucket: 'trials', Key, Body: Key })), patiently);
  }
  return {
    env,
    async stop() {
      child.kill('SIGKILL');
      await once(child, 'exit');
    },
  };
}
