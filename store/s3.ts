import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import type { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  DeleteObjectCommand,
  GetObjectCommand,
  type ListObjectsV2Output,
  PutObjectCommand,
  type PutObjectCommandInput,
  paginateListObjectsV2,
  S3Client,
  S3ServiceException,
} from '@aws-sdk/client-s3';
import { messageOf } from '../core/errors.js';
import { checkKey, type Store, StoreError } from './store.js';

const statusOf = (error: unknown): number | undefined =>
  error instanceof S3ServiceException ? error.$metadata.httpStatusCode : undefined;

function connect(): S3Client {
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
  const ownEndpoint = Boolean(process.env.AWS_ENDPOINT_URL || process.env.AWS_ENDPOINT_URL_S3);
  return new S3Client({
    region: process.env.AWS_REGION || process.env.AWS_DEFAULT_REGION || (ownEndpoint ? 'us-east-1' : undefined),
    followRegionRedirects: true,
    forcePathStyle: ownEndpoint,
    // Many S3 services refuse the trailing checksums that the SDK would add; every file has a hash of our own.
    requestChecksumCalculation: 'WHEN_REQUIRED',
    responseChecksumValidation: 'WHEN_REQUIRED',
    requestHandler: { connectionTimeout: 5000, socketTimeout: 30_000 },
    logger: { debug() {}, info() {}, warn() {}, error() {} },
  });
}

export function s3Store(Bucket: string): Store {
  const client = connect();
  const locate = (key: string): string => `s3://${Bucket}/${checkKey(key)}`;

  function failure(verb: string, key: string, error: unknown): StoreError {
    const status = statusOf(error);
    const refused =
      (status !== undefined &&
        [400, 401, 403, 404, 405, 507].includes(status) &&
        !/Timeout|Incomplete/.test((error as Error).name)) ||
      (error as Error).name === 'CredentialsProviderError';
    const cause = status ? `${(error as Error).name}: ${messageOf(error)}` : messageOf(error);
    return new StoreError(`Could not ${verb} ${locate(key)}: ${cause}`, refused);
  }

  async function read<T>(key: string, take: (body: Readable) => Promise<T> | T): Promise<T | undefined> {
    try {
      const { Body } = await client.send(new GetObjectCommand({ Bucket, Key: checkKey(key) }));
      return await take(Body as Readable);
    } catch (error) {
      if ((error as Error).name === 'NoSuchKey') return undefined;
      throw failure('read', key, error);
    }
  }

  const send = async (key: string, input: Omit<PutObjectCommandInput, 'Bucket' | 'Key'>): Promise<unknown> =>
    client.send(new PutObjectCommand({ Bucket, Key: checkKey(key), ...input }));

  async function write(key: string, input: Omit<PutObjectCommandInput, 'Bucket' | 'Key'>): Promise<void> {
    await send(key, input).catch((error: unknown) => {
      throw failure('write', key, error);
    });
  }

  async function pages(prefix: string, Delimiter?: string): Promise<ListObjectsV2Output[]> {
    const found: ListObjectsV2Output[] = [];
    try {
      for await (const page of paginateListObjectsV2({ client }, { Bucket, Prefix: checkKey(prefix), Delimiter })) {
        found.push(page);
      }
    } catch (error) {
      throw failure('list', prefix, error);
    }
    return found;
  }

  return {
    locate,
    get: (key) => read(key, buffer),
    stream: (key) => read(key, (body) => body),
    put: (key, content) => write(key, { Body: content }),
    putFile: async (key, path) => write(key, { ContentLength: (await stat(path)).size, Body: createReadStream(path) }),
    async putIfAbsent(key, content) {
      for (let tries = 1; ; tries++) {
        try {
          await send(key, { Body: content, IfNoneMatch: '*' });
          return true;
        } catch (error) {
          if (statusOf(error) === 412) {
            // When the SDK had to send it twice, the object in the way may be our own first try.
            const resent = ((error as S3ServiceException).$metadata.attempts ?? 1) > 1;
            return resent && Boolean((await read(key, buffer))?.equals(Buffer.from(content)));
          }
          // 409 is S3's word for a race that is not yet decided.
          if (statusOf(error) !== 409 || tries === 10) throw failure('write', key, error);
          await sleep(50 * tries);
        }
      }
    },
    list: async (prefix) =>
      (await pages(prefix))
        .flatMap((page) => page.Contents ?? [])
        .flatMap(({ Key, Size }) => (Key && !Key.endsWith('/') ? [{ key: Key, bytes: Size ?? 0 }] : []))
        .sort((a, b) => (a.key < b.key ? -1 : 1)),
    folders: async (prefix) =>
      (await pages(prefix, '/'))
        .flatMap((page) => page.CommonPrefixes ?? [])
        .flatMap(({ Prefix }) => Prefix?.slice(prefix.length, -1) ?? [])
        .sort(),
    async delete(key) {
      await client.send(new DeleteObjectCommand({ Bucket, Key: checkKey(key) })).catch((error: unknown) => {
        throw failure('delete', key, error);
      });
    },
  };
}
