import { now } from './clock.js';

/*
 * A read that waits behind other work is stamped late. So a read is only stamped and queued, and everything else
 * (parsing, sending, writing records) runs here, in slices short enough that sockets are polled between them.
 */

const SLICE_MS = 0.2;
/** Past this age work is done whatever the slice, which bounds the queue when the thread cannot keep up. */
const MAX_WAIT_MS = 25;

interface Work {
  run(at: number, bytes: Buffer): void;
  at: number;
  bytes: Buffer;
  next: Work | undefined;
}

interface Queue {
  first: Work | undefined;
  last: Work | undefined;
}

const NO_BYTES = Buffer.alloc(0);
const sends: Queue = { first: undefined, last: undefined };
const reads: Queue = { first: undefined, last: undefined };
let scheduled = false;

function add(queue: Queue, work: Work): void {
  if (queue.first && queue.last) queue.last.next = work;
  else queue.first = work;
  queue.last = work;
  if (!scheduled) setImmediate(drain);
  scheduled = true;
}

function runSlice(queue: Queue): void {
  const until = now() + SLICE_MS;
  for (let work = queue.first; work; work = queue.first) {
    queue.first = work.next;
    work.run(work.at, work.bytes);
    if (!queue.first) return;
    const time = now();
    if (time > until && time - queue.first.at < MAX_WAIT_MS) return;
  }
}

function drain(): void {
  if (reads.first) runSlice(reads);
  if (sends.first) runSlice(sends);
  scheduled = reads.first !== undefined || sends.first !== undefined;
  if (scheduled) setImmediate(drain);
}

/** Stamps something that has just happened on a socket, and handles it later, in the order of happening. */
export function stamp(run: Work['run'], bytes: Buffer = NO_BYTES): void {
  add(reads, { run, at: now(), bytes, next: undefined });
}

/** Queues a send, which does not wait for the reads before it to be parsed. */
export function queueSend(run: () => void): void {
  add(sends, { run, at: now(), bytes: NO_BYTES, next: undefined });
}
