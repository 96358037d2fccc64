import { randomBytes, randomUUID } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import fc from 'fast-check';
import { afterAll, beforeAll, beforeEach, describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { checkFile, readJson, storeFile } from '../../store/documents.js';
import { isCampaignId, newCampaignId } from '../../store/ids.js';
import { openStore } from '../../store/open.js';
import { tempDir, tempFile } from '../support/files.js';
import { startS3 } from '../support/s3.js';

let s3;
beforeAll(async () => {
  s3 = await startS3();
  Object.assign(process.env, s3.env);
});
afterAll(() => s3?.stop());

describe.each([
  ['a folder', () => tempDir()],
  ['S3', () => `s3://trials/${randomUUID()}/`],
])('%s', (_, location) => {
  let store;
  beforeEach(async () => {
    store = await openStore(location());
  });

  test('gives back what was last put, and nothing for the rest', async () => {
    await store.put('a/b c/ü+%.json', 'one');
    await store.put('a/b c/ü+%.json', 'two');
    expect(String(await store.get('a/b c/ü+%.json'))).toBe('two');
    expect(await store.get('a/none')).toBeUndefined();
    expect(await store.stream('a/none')).toBeUndefined();
    await store.delete('a/b c/ü+%.json');
    await store.delete('a/none');
    expect(await store.list('')).toEqual([]);
  });

  test('streams a large file in and out', async () => {
    const content = randomBytes(9_000_000);
    await store.putFile('big', tempFile('big', content));
    expect((await buffer(await store.stream('big'))).equals(content)).toBe(true);
  });

  test('lists keys and folders below a prefix only', async () => {
    for (const key of ['c/b/2', 'c/a/1', 'c/a/deep/3', 'c/file', 'cc/4']) await store.put(key, key);
    expect(await store.list('c/a/')).toEqual([
      { key: 'c/a/1', bytes: 5 },
      { key: 'c/a/deep/3', bytes: 10 },
    ]);
    expect(await store.folders('c/')).toEqual(['a', 'b']);
    expect(await store.folders('none/')).toEqual([]);
  });

  test('lets exactly one of racing writers create a key', async () => {
    const won = await Promise.all(['a', 'b', 'c'].map((writer) => store.putIfAbsent('claim', writer)));
    expect(won.filter(Boolean)).toHaveLength(1);
    expect(String(await store.get('claim'))).toBe('abc'[won.indexOf(true)]);
    expect(await store.putIfAbsent('claim', 'late')).toBe(false);
  });

  test('refuses keys that lead out of it', async () => {
    await expect(store.get('a/../../secret')).rejects.toThrow('not a key');
    await expect(store.put('../x', '')).rejects.toThrow('not a key');
  });

  test('notices a cut file, a cut document and a later format', async () => {
    const file = await storeFile(store, 'records', tempFile('records', 'whole'));
    await checkFile(store, file);
    await store.put('records', 'who');
    await expect(checkFile(store, file)).rejects.toThrow(/cut or altered.*3 bytes, 5 expected/);
    const schema = z.object({ formatVersion: z.literal(1) });
    await store.put('doc', '{"formatV');
    await expect(readJson(store, 'doc', schema)).rejects.toThrow('is damaged');
    await store.put('doc', '{"formatVersion":2}');
    await expect(readJson(store, 'doc', schema)).rejects.toThrow('Upgrade Seatrial');
  });
});

test('S3 says whether waiting could help', async () => {
  vi.stubEnv('AWS_SECRET_ACCESS_KEY', 'wrong');
  await expect((await openStore()).put('x', '')).rejects.toMatchObject({ refused: true, message: /Signature/ });
  vi.stubEnv('AWS_ENDPOINT_URL', `http://127.0.0.1:${await (await import('get-port')).default()}`);
  await expect((await openStore()).get('x')).rejects.toMatchObject({ refused: false, message: /ECONNREFUSED/ });
  vi.unstubAllEnvs();
});

test('any plan name gives a usable id', () => {
  fc.assert(fc.property(fc.string({ unit: 'binary', maxLength: 300 }), (name) => isCampaignId(newCampaignId(name))));
});
