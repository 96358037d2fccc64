import { randomUUID } from 'node:crypto';
import type { RequestRecord } from '../../core/formats/record.js';
import type { Scenario } from '../../core/grid/scenario.js';
import type { OutputSize } from '../../core/load/sizes.js';
import type { Field, Media, Message } from './dialects/dialect.js';
import type { Target } from './job.js';
import { dialectFor } from './modalities/table.js';
import type { WireRequest } from './wire/connection.js';

/** The part of a record that is known before the request is sent. */
export type Facts = Pick<
  RequestRecord,
  | 'askedIsl'
  | 'askedOsl'
  | 'sharedTokens'
  | 'promptChars'
  | 'shape'
  | 'chat'
  | 'turn'
  | 'row'
  | 'reference'
  | 'audioSeconds'
>;

/** A request that needs no more work before it is written. */
export interface Prepared extends WireRequest {
  messages: Message[];
  facts: Facts;
}

export type Encoder = (messages: Message[], output: OutputSize) => WireRequest;

const isMap = (value: unknown): value is object => typeof value === 'object' && !!value && !Array.isArray(value);

/** The plan's `body` wins. Its maps add to ours, so that Ollama's `options` keep the output cap; `null` removes. */
function withOwnFields(body: Record<string, unknown>, own: Scenario['body']): Record<string, unknown> {
  for (const [name, value] of Object.entries(own)) {
    const ours = body[name];
    body[name] = isMap(ours) && isMap(value) ? { ...ours, ...value } : (value ?? undefined);
  }
  return body;
}

/** JSON in which `mark` stands on both sides of the number of each of `media`. */
function withMedia(json: string, mark: string, media: Media[]): Buffer {
  const pieces = json
    .split(mark)
    .flatMap((text, at) => (at % 2 ? (media[Number(text)]?.pieces ?? []) : Buffer.from(text)));
  return Buffer.concat(pieces);
}

export function encoderFor(target: Target, scenario: Scenario, fields: readonly Field[]): Encoder {
  const dialect = dialectFor(target, scenario);
  const mark = randomUUID();
  const { streaming, sampling } = scenario;
  // Given an adapter's bare name, SGLang answers from the base model.
  const base = target.framework === 'sglang' ? `${target.model}:` : '';
  const model = scenario.adapter ? base + scenario.adapter : target.model;
  return (messages, { maxTokens, force }) => {
    const media: Media[] = [];
    const body = dialect.body({
      model,
      messages,
      maxTokens,
      force,
      streaming,
      sampling,
      context: target.context,
      fields,
      base64: (one) => `${mark}${media.push(one) - 1}${mark}`,
    });
    const all = withOwnFields(body, scenario.body);
    if (dialect.pack) return { path: dialect.path, ...dialect.pack(all, messages) };
    const json = JSON.stringify(all);
    return {
      path: dialect.path,
      contentType: 'application/json',
      body: media.length > 0 ? withMedia(json, mark, media) : Buffer.from(json),
    };
  };
}
