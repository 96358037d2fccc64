/**
 * Fires with `signal`, or after a time. `AbortSignal.any` holds its sources weakly, so in Node 20 an
 * `AbortSignal.timeout` given to it can be collected and never fire.
 */
export function withDeadline(signal: AbortSignal | undefined, ms: number): AbortSignal {
  const deadline = new AbortController();
  setTimeout(() => deadline.abort(new DOMException(`No answer in ${ms / 1000} s`, 'TimeoutError')), ms).unref();
  return signal ? AbortSignal.any([signal, deadline.signal]) : deadline.signal;
}
