import { type ClientConnectConfig, loadClientConnectConfig } from '@temporalio/envconfig';

export interface TemporalSettings {
  connectionOptions: ClientConnectConfig['connectionOptions'] & { address: string };
  namespace: string;
}

/** The cluster that `TEMPORAL_ADDRESS` or a Temporal profile names; undefined means the embedded server. */
export function clusterSettings(): TemporalSettings | undefined {
  const { connectionOptions, namespace } = loadClientConnectConfig();
  const { address } = connectionOptions;
  return address
    ? { connectionOptions: { ...connectionOptions, address }, namespace: namespace || 'default' }
    : undefined;
}

/** The task queue that every worker of a cluster serves. */
export const sharedQueue = (): string => process.env.SEATRIAL_QUEUE || 'seatrial';
