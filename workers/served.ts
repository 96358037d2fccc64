// The worker of `seatrial serve`: `served.js NAME`. In a process of its own, reports and load never hold up a page.
import { messageOf } from '../core/errors.js';
import { temporalSettings } from '../infra/temporal/settings.js';
import { runClusterWorker } from './cluster.js';

// A service that was killed leaves no worker behind to rival the next one's.
process.on('disconnect', () => process.exit(1));

try {
  const onReady = (line: string): void => void process.send?.(line);
  await runClusterWorker({ name: process.argv[2] ?? '', onReady }, await temporalSettings());
  process.exit(0);
} catch (error) {
  process.stderr.write(`${JSON.stringify({ time: new Date(), level: 'ERROR', message: messageOf(error) })}\n`);
  process.exit(1);
}
