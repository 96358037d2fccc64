import { createHash } from 'node:crypto';
import { createWriteStream, existsSync } from 'node:fs';
import { mkdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { HubApiError, listFiles, modelInfo } from '@huggingface/hub';
import { EnvHttpProxyAgent, fetch as proxiedFetch } from 'undici';
import { messageOf, PermanentError } from '../../core/errors.js';
import { withDeadline } from '../deadline.js';
import { cacheDir } from '../paths.js';

export interface HubFile {
  path: string;
  bytes: number;
  sha256?: string;
}

export interface Repository {
  name: string;
  revision: string;
  commit: string;
  files: HubFile[];
}

const MAX_JSON_BYTES = 4 * 2 ** 20;
const hubUrl = (): string => (process.env.HF_ENDPOINT || 'https://huggingface.co').replace(/\/+$/, '');
const isOffline = (): boolean => /^(1|true|yes|on)$/i.test(process.env.HF_HUB_OFFLINE ?? '');
let dispatcher: EnvHttpProxyAgent | undefined;

export const isHubName = (model: string): boolean => /^\w[\w.-]*(\/\w[\w.-]*)?$/.test(model);

/** Where all that is kept of a repository lies. */
export const folderOf = (name: string): string => join(cacheDir(), 'models', name.replace('/', '--'));

function access(signal: AbortSignal) {
  if (isOffline()) throw new Error('HF_HUB_OFFLINE is set');
  dispatcher ??= new EnvHttpProxyAgent();
  const fetch = (url: string, init: object) => proxiedFetch(url, { ...init, dispatcher, signal });
  return {
    hubUrl: hubUrl(),
    accessToken: process.env.HF_TOKEN || undefined,
    fetch: fetch as unknown as typeof globalThis.fetch,
  };
}

function explain(error: unknown, name: string, revision: string): Error {
  if (error instanceof HubApiError && [401, 403, 404].includes(error.statusCode)) {
    return new PermanentError(
      `The hub answered ${error.statusCode} for ${name} at ${revision}. Check the name. If the model is gated or ` +
        'private, ask for access on its page and set HF_TOKEN.',
    );
  }
  const cause = messageOf((error as Error).cause ?? error);
  return new Error(`Could not fetch ${name} from ${new URL(hubUrl()).origin} (${cause}).`);
}

export async function listRepository(name: string, revision: string, signal: AbortSignal): Promise<Repository> {
  const files: HubFile[] = [];
  async function list(): Promise<void> {
    for await (const entry of listFiles({ ...access(signal), repo: name, revision, recursive: true })) {
      const isInside = !entry.path.split('/').includes('..');
      if (entry.type === 'file' && isInside)
        files.push({ path: entry.path, bytes: entry.size, sha256: entry.lfs?.oid });
    }
  }
  const [{ sha }] = await Promise.all([
    modelInfo({ ...access(signal), name, revision, additionalFields: ['sha'] }),
    list(),
  ]);
  if (!/^[\da-f]{7,64}$/.test(sha)) throw new Error('the hub named no commit');
  return { name, revision, commit: sha, files };
}

/** A repository as it is now, or as it was last seen when the hub cannot be reached. */
export async function findRepository(name: string, revision: string, signal: AbortSignal): Promise<Repository> {
  const path = join(folderOf(name), `${encodeURIComponent(revision)}.json`);
  const known = existsSync(path);
  try {
    const repository = await listRepository(name, revision, withDeadline(signal, known ? 5000 : 60_000));
    await mkdir(dirname(path), { recursive: true });
    const draft = `${path}.${crypto.randomUUID()}`;
    await writeFile(draft, JSON.stringify(repository));
    await rename(draft, path);
    return repository;
  } catch (error) {
    signal.throwIfAborted();
    if (known) return JSON.parse(await readFile(path, 'utf8'));
    throw explain(error, name, revision);
  }
}

/** The library's own download insists on an ETag, which mirrors leave out. */
async function download({ name, revision }: Repository, path: string, signal: AbortSignal): Promise<Response> {
  const { hubUrl, accessToken, fetch } = access(signal);
  // Mirrors may also know a branch and not its commit.
  const url = `${hubUrl}/${name}/resolve/${[revision, ...path.split('/')].map(encodeURIComponent).join('/')}`;
  const reply = await fetch(url, { headers: accessToken ? { authorization: `Bearer ${accessToken}` } : {} });
  if (reply.ok) return reply;
  await reply.body?.cancel();
  throw new HubApiError(url, reply.status, undefined, `it answered ${reply.status}`);
}

/** A small JSON file of a repository, or undefined where it has none. */
export async function readHubJson(repository: Repository, path: string, signal: AbortSignal): Promise<unknown> {
  const isThere = repository.files.some((file) => file.path === path && file.bytes <= MAX_JSON_BYTES);
  return isThere ? (await download(repository, path, signal)).json() : undefined;
}

/** Fetches a file into a folder unless it is there. The caller holds the folder's lock. */
export async function fetchFile(repository: Repository, file: HubFile, folder: string, signal: AbortSignal) {
  const { name, revision } = repository;
  const path = join(folder, file.path);
  if (existsSync(path)) return;
  await mkdir(dirname(path), { recursive: true });
  const hash = createHash('sha256');
  let bytes = 0;
  async function* counted() {
    const { body } = await download(repository, file.path, signal);
    for await (const chunk of (body ?? []) as AsyncIterable<Uint8Array>) {
      hash.update(chunk);
      bytes += chunk.length;
      yield chunk;
    }
  }
  try {
    await pipeline(counted, createWriteStream(`${path}.part`), { signal });
    if (bytes !== file.bytes || (file.sha256 && hash.digest('hex') !== file.sha256)) {
      throw new Error(`${file.path} does not match its size or checksum`);
    }
    await rename(`${path}.part`, path);
  } catch (error) {
    await rm(`${path}.part`, { force: true });
    signal.throwIfAborted();
    throw explain(error, name, revision);
  }
}
