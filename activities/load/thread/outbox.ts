import type { Failure, RequestRecord } from '../../../core/formats/record.js';
import type { Reply } from '../reply/reply.js';
import type { Prepared } from '../request.js';
import { addRecord, noTotals } from '../totals.js';
import type { Batch, Uncounted } from './messages.js';

const BATCH_CHARS = 65_536;

export interface Outbox {
  add(record: RequestRecord, request: Prepared, reply: Reply): void;
  flush(refusal?: Failure): void;
}

function uncountedOf(record: RequestRecord, { messages, facts }: Prepared, { counts, text }: Reply): Uncounted {
  return {
    record,
    prompt: (counts.input ?? facts.askedIsl) ? undefined : messages.map(({ content }) => content),
    output: counts.output ? undefined : text.r + text.a + text.t,
  };
}

/** Hands records on in batches, so that a thread holds none for long and never waits for a disk. */
export function createOutbox(recount: boolean, post: (batch: Batch) => void): Outbox {
  const totals = noTotals();
  let records = '';
  let uncounted = '';

  function flush(refusal?: Failure): void {
    if (records || uncounted || refusal) post({ records, uncounted, totals, refusal });
    records = uncounted = '';
  }

  return {
    add(record, request, reply) {
      addRecord(totals, record);
      if (recount && record.tokenSource === 'estimate')
        uncounted += `${JSON.stringify(uncountedOf(record, request, reply))}\n`;
      else records += `${JSON.stringify(record)}\n`;
      if (records.length + uncounted.length > BATCH_CHARS) flush();
    },
    flush,
  };
}
