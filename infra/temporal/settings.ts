import { clusterSettings, type TemporalSettings } from './cluster.js';
import { ensureEmbedded } from './embedded.js';

/** The cluster, or else this home's embedded server, which then stays up for as long as this process lives. */
export const temporalSettings = async (announce: (line: string) => void = () => {}): Promise<TemporalSettings> =>
  clusterSettings() ?? ensureEmbedded(announce);
