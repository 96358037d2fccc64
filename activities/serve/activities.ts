import { type Launch, launchSchema } from '../../core/formats/launch.js';
import { ServerLostError } from '../../core/pipeline/errors.js';
import { controlKeys } from '../../store/control.js';
import { readAllJson, readJson, toJson } from '../../store/documents.js';
import { keys } from '../../store/layout.js';
import type { Host } from '../provision/host.js';
import { renewHost } from '../provision/tenancy.js';
import { assertCurrent, type Dependencies, scenarioOf } from '../run.js';
import { findServer, type OpenStep, type Step, serverName, tenancyOf, withStep } from '../step.js';
import { fingerprintOf, refuseMixing } from '../supervise/fingerprint.js';
import { awaitReturn } from '../supervise/health.js';
import { withPulse } from '../supervise/pulse.js';
import { closeSession } from '../supervise/session.js';
import { gpuMemoryMiB, readInventory, waitForIdleGpus } from '../telemetry/inventory.js';
import { startSampling, stopSampling } from '../telemetry/sampling.js';
import { LaunchCutError } from './diagnose.js';
import { attachServer, launchServer, type RunningServer, serverLog, stopServer, targetOf } from './server.js';

export interface ServeActivities {
  /** Starts the deployment's server, or meets its URL. `restart` when a lost trial made it necessary. */
  launchServer(step: Step, restart: boolean): Promise<void>;
  stopServer(step: Step, session?: string): Promise<void>;
}

type Started = Pick<Launch, 'gpuMemoryIdleMiB' | 'gpuMemoryLoadedMiB'> & { server: RunningServer };

async function meetUrl(step: OpenStep, restart: boolean, signal: AbortSignal): Promise<Started> {
  const { run, deployment, host } = step;
  if (restart) {
    step.show({ stage: 'waiting', detail: `for ${deployment.url} to come back` });
    const target = await targetOf(deployment, await attachServer(deployment, signal), host);
    await awaitReturn(target, await scenarioOf(run, step.lane, step.trial), deployment.launchTimeoutMs, signal);
  }
  return { server: await attachServer(deployment, signal) };
}

async function startOnHost(step: OpenStep, host: Host, restart: boolean, signal: AbortSignal): Promise<Started> {
  const { run, deployment, tenure } = step;
  const earlier = await readAllJson(run.pkg, keys.launches(deployment.id), launchSchema, 'launch.json');
  // An earlier try of this launch may still hold the GPUs.
  await stopServer(host, deployment, serverName(step));
  const gpuMemoryIdleMiB = await gpuMemoryMiB(host, deployment);
  const server = await launchServer({
    host,
    deployment,
    name: serverName(step),
    signal,
    announce: (event) => void step.show({ event }),
    imageDigest: earlier.find((launch) => launch.server.imageDigest)?.server.imageDigest,
  }).catch(async (error: unknown) => {
    // A server also dies with its lease, and then the host is to blame.
    if (tenure.machine) await renewHost(tenure.machine, tenancyOf(run, step.lane.lane));
    // A second wait for the whole launchTimeout is dear enough.
    const worthAnother = error instanceof LaunchCutError && !(error.timedOut && restart);
    throw worthAnother ? new ServerLostError(error.message) : error;
  });
  return { server, gpuMemoryIdleMiB, gpuMemoryLoadedMiB: await gpuMemoryMiB(host, deployment) };
}

async function launch(step: OpenStep, restart: boolean, signal: AbortSignal): Promise<void> {
  const { run, deployment, host } = step;
  await assertCurrent(run);
  if (await findServer(step)) return;
  step.show({ stage: deployment.url ? 'warm-up' : 'launch', scenario: undefined });
  const [inventory] = host ? await Promise.all([readInventory(host), startSampling(host, serverName(step))]) : [];
  const { server, ...gpuMemory } =
    host && !deployment.url ? await startOnHost(step, host, restart, signal) : await meetUrl(step, restart, signal);
  const fingerprint = fingerprintOf(deployment, server.facts, inventory);
  await refuseMixing(step, fingerprint);
  await assertCurrent(run);
  const record: Launch = {
    formatVersion: 1,
    id: step.launch,
    deployment: deployment.id,
    epoch: run.epoch,
    readyAtMs: Date.now(),
    restartFor: restart ? step.trial.scenario : undefined,
    server: server.facts,
    inventory,
    fingerprint,
    ...gpuMemory,
  };
  await run.pkg.put(keys.launch(deployment.id, step.launch), toJson(record));
  await run.control.put(controlKeys.server(step.launch), toJson({ formatVersion: 1, server }));
}

async function stop(step: OpenStep, host: Host, signal: AbortSignal): Promise<void> {
  const { run, deployment } = step;
  const name = serverName(step);
  await Promise.all([stopSampling(host, name), deployment.url ? undefined : stopServer(host, deployment, name)]);
  if (deployment.url) return;
  const log = await serverLog(host, deployment, name);
  await assertCurrent(run);
  await run.pkg.putIfAbsent(keys.serverLog(deployment.id, step.launch), log);
  const idleMiB = (await readJson(run.pkg, keys.launch(deployment.id, step.launch), launchSchema))?.gpuMemoryIdleMiB;
  if (idleMiB !== undefined) await waitForIdleGpus(host, deployment, idleMiB, signal);
}

export const serveActivities = ({ store, signal }: Dependencies): ServeActivities => ({
  launchServer: (step, restart) => withStep(store, step, (open) => launch(open, restart, signal())),
  stopServer: (step, session) =>
    withStep(store, step, async (open) => {
      const { host } = open;
      if (host) await withPulse(open.run, () => stop(open, host, signal()));
      if (session) await closeSession(open.run, step.lane.lane, session);
    }),
});
