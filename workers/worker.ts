import { Context } from '@temporalio/activity';
import { DefaultLogger, type NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { createActivities } from '../activities/index.js';
import type { Dependencies } from '../activities/run.js';
import { messageOf } from '../core/errors.js';
import { packagePath } from '../infra/paths.js';
import { guardActivities } from './guard.js';

export interface WorkerSettings extends Omit<Dependencies, 'signal' | 'attempt'> {
  connection: NativeConnection;
  namespace: string;
  taskQueue: string;
  runsWorkflows: boolean;
}

/** Logs a JSON line to stderr for each warning, with the cause but none of the arguments. Call it first, once. */
export function installRuntime(): void {
  const logger = new DefaultLogger('WARN', ({ level, message, meta }) => {
    // The SDK says this of every queue that has only activities, as a worker's own has.
    if (message.startsWith('No workflows registered')) return;
    const cause = meta?.error === undefined ? undefined : messageOf(meta.error);
    const entry = { time: new Date().toISOString(), level, message, cause };
    process.stderr.write(`${JSON.stringify({ ...entry, workflow: meta?.workflowId, activity: meta?.activityType })}\n`);
  });
  Runtime.install({
    logger,
    telemetryOptions: { logging: { filter: { core: 'ERROR', other: 'ERROR' }, forward: {} } },
  });
}

export function createWorker(settings: WorkerSettings): Promise<Worker> {
  const { connection, namespace, taskQueue, runsWorkflows, ...dependencies } = settings;
  const signal = (): AbortSignal => Context.current().cancellationSignal;
  const attempt = (): number => Context.current().info.attempt;
  return Worker.create({
    connection,
    namespace,
    taskQueue,
    identity: `${process.pid}@${dependencies.worker}`,
    activities: guardActivities(createActivities({ ...dependencies, signal, attempt })),
    workflowBundle: runsWorkflows ? { codePath: packagePath('dist/workflows/bundle.js') } : undefined,
    // A cancel reaches an activity only with a heartbeat.
    maxHeartbeatThrottleInterval: '1s',
    // How long a workflow waits for the worker that last ran it, which may be dead.
    stickyQueueScheduleToStartTimeout: '2s',
    // Guards and lanes that wait their turn each keep a slot, and clean-up must never queue behind them.
    maxConcurrentActivityTaskExecutions: 5000,
    maxCachedWorkflows: 200,
    maxConcurrentWorkflowTaskPolls: 4,
    maxConcurrentActivityTaskPolls: 2,
    shutdownForceTime: '20s',
  });
}
