import { randomUUID } from 'node:crypto';
import type { Failure } from '../../../core/formats/record.js';
import { LEAD, opening } from '../../../core/load/text.js';
import { SURE_WORDS } from '../../../core/load/words.js';
import type { Field } from '../dialects/dialect.js';
import { userSays } from '../prompts/source.js';
import type { Reply } from '../reply/reply.js';
import type { Caller } from './caller.js';

/** In the order in which they are given up. */
const EVERY_FIELD: readonly Field[] = ['min_tokens', 'ignore_eos', 'stream_options', 'max_tokens'];

const fieldsByFramework: Record<string, readonly Field[]> = {
  vllm: ['ignore_eos', 'stream_options', 'max_tokens'],
  sglang: ['ignore_eos', 'stream_options', 'max_tokens'],
  'llama.cpp': ['ignore_eos', 'stream_options', 'max_tokens'],
  ollama: ['stream_options', 'max_tokens'],
};

export const fieldsToTry = (framework = ''): readonly Field[] => fieldsByFramework[framework] ?? EVERY_FIELD;

/** New to every cache, and always as long in characters and in tokens. */
export const freshText = (): string => LEAD + opening(SURE_WORDS, randomUUID(), 0);

/** A reply that ran into its tiny cap before it showed anything is still the work of a healthy server. */
export const failureOf = ({ failure, finishReason }: Reply): Failure | undefined =>
  failure?.kind === 'empty' && finishReason ? undefined : failure;

/** What to try after a refusal that may be about a field: first without one that it names. */
function fewerFields(fields: readonly Field[], { status, message }: Failure): readonly Field[] | undefined {
  if (status !== 400 && status !== 422) return undefined;
  const suspect = fields.find((field) => message.includes(field)) ?? fields.find((field) => field !== 'max_tokens');
  if (suspect === 'max_tokens') return fields.map((field) => (field === suspect ? 'max_completion_tokens' : field));
  return suspect && suspect !== 'max_completion_tokens' ? fields.filter((field) => field !== suspect) : undefined;
}

export interface Greeting {
  fields: readonly Field[];
  reply: Reply;
}

/** One tiny generation, sent again with fewer fields for as long as the server refuses it as a bad request. */
export async function greet(caller: Caller, fields: readonly Field[]): Promise<Greeting> {
  const reply = await caller.generate(userSays(freshText()), fields);
  const fewer = reply.failure && fewerFields(fields, reply.failure);
  return fewer ? greet(caller, fewer) : { fields, reply };
}
