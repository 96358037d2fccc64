import { ApplicationFailure, CancelledFailure, Context } from '@temporalio/activity';
import type { Activities } from '../activities/index.js';
import { messageOf } from '../core/errors.js';
import { finalFailures } from '../core/pipeline/errors.js';
import { StoreError } from '../store/store.js';

const HEARTBEAT_MS = 1000;

/** History keeps a failure's message, so it is bounded and comes without stack or causes. */
const LONGEST_MESSAGE = 4000;

/** A store may be away for long. Any other error that keeps coming will not pass. */
const MOST_REPEATS = 10;
const KEPT_ERRORS = 1000;
const repeats = new Map<string, number>();

function keepsComing(error: unknown, { info }: Context): boolean {
  if (error instanceof StoreError || info.activityType === 'releaseHost') return false;
  const key = `${info.workflowExecution?.runId} ${info.activityId} ${messageOf(error).replace(/[\da-f-]{8,}|\d+/g, '')}`;
  if (repeats.size > KEPT_ERRORS) repeats.clear();
  repeats.set(key, (repeats.get(key) ?? 0) + 1);
  return (repeats.get(key) ?? 0) >= MOST_REPEATS;
}

function failureOf(error: unknown, context: Context): Error {
  if (context.cancellationDetails?.cancelRequested) return new CancelledFailure('Cancelled.');
  if (context.cancellationSignal.aborted) return ApplicationFailure.retryable('The worker stopped.');
  const noRoom = ['ENOSPC', 'EDQUOT'].includes((error as NodeJS.ErrnoException).code ?? '');
  const refused = noRoom || (error instanceof StoreError && error.refused);
  const type = refused ? 'StoreRefusedError' : keepsComing(error, context) ? 'PermanentError' : (error as Error).name;
  const nonRetryable = finalFailures.some((name) => name === type);
  const failure = ApplicationFailure.create({
    type,
    nonRetryable,
    message: messageOf(error).slice(0, LONGEST_MESSAGE),
  });
  failure.stack = '';
  return failure;
}

/** Makes each activity heartbeat while it runs, and fail in the terms that workflows know. */
export function guardActivities(activities: Activities): Activities {
  const guard =
    (activity: (...args: unknown[]) => Promise<unknown>) =>
    async (...args: unknown[]): Promise<unknown> => {
      const context = Context.current();
      const timer = setInterval(() => context.heartbeat(), HEARTBEAT_MS);
      try {
        return await activity(...args);
      } catch (error) {
        throw failureOf(error, context);
      } finally {
        clearInterval(timer);
      }
    };
  return Object.fromEntries(
    Object.entries(activities).map(([name, work]) => [name, guard(work)]),
  ) as unknown as Activities;
}
