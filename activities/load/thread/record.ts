import type { RequestRecord } from '../../../core/formats/record.js';
import { redact } from '../../../core/secrets.js';
import { CHARS_PER_TOKEN } from '../prompts/source.js';
import type { Reply } from '../reply/reply.js';
import type { Facts } from '../request.js';

export interface Place {
  index: number;
  warmup: boolean;
  dueAt: number | undefined;
  /** The records' time 0. */
  zero: number;
}

/** Chunks that hold more than this on average hold several tokens. */
const MAX_CHARS_PER_TOKEN = 8;

function estimatedOutput({ outputChars, gapsUs }: Reply): number {
  const oneEach = gapsUs.length > 1 && outputChars <= gapsUs.length * MAX_CHARS_PER_TOKEN;
  return oneEach ? gapsUs.length : Math.ceil(outputChars / CHARS_PER_TOKEN);
}

function tokensOf(reply: Reply, facts: Facts): Partial<RequestRecord> {
  const { input, output, reasoning, cached } = reply.counts;
  if (reply.failure) return { isl: input, osl: output, cachedTokens: cached };
  const osl = output ?? estimatedOutput(reply);
  // Some servers count more reasoning than output, yet each chunk held a token that was not hidden.
  const shown = [...reply.kinds.matchAll(/(\d+)r/g)].reduce((chunks, [, run]) => chunks + Number(run), 0);
  const hidden =
    reasoning && (!shown || reply.isSummarised) ? Math.min(reasoning - shown, osl - reply.gapsUs.length) : 0;
  return {
    isl: input ?? facts.askedIsl ?? Math.ceil(facts.promptChars / CHARS_PER_TOKEN),
    osl,
    tokenSource: input && output ? 'usage' : 'estimate',
    hiddenTokens: hidden > 0 ? hidden : undefined,
    cachedTokens: cached,
  };
}

const KEPT_CHARS = 2 ** 18;

/** Of a very long answer both ends are kept, since graders look at the last as much as at the first. */
export function keptText({ failure, text: { a } }: Reply, secrets: readonly string[]): string | undefined {
  if (failure && failure.kind !== 'empty') return undefined;
  const text = redact(a, secrets);
  return text.length > KEPT_CHARS ? `${text.slice(0, KEPT_CHARS / 2)} … ${text.slice(-KEPT_CHARS / 2)}` : text;
}

export function recordOf(reply: Reply, facts: Facts, { index, warmup, dueAt, zero }: Place): RequestRecord {
  const since = (at: number) => Math.round((at - zero) * 1000) / 1000;
  return {
    index,
    warmup: warmup || undefined,
    sentMs: since(reply.sentAt),
    dueMs: dueAt === undefined ? undefined : since(dueAt),
    endedMs: since(reply.endedAt),
    gapsUs: reply.gapsUs,
    kinds: reply.kinds,
    error: reply.failure,
    finishReason: reply.finishReason,
    outputChars: reply.outputChars,
    cost: reply.counts.cost,
    provider: reply.servedBy,
    ...tokensOf(reply, facts),
    ...facts,
  };
}
