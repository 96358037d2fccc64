import type { Command } from 'commander';
import { JSON_FLAG } from '../output.js';

export function addServiceCommands(program: Command): void {
  program
    .command('prune')
    .description('drop the records and telemetry of old campaigns, and keep their reports')
    .requiredOption('--older-than <age>', 'how long ago a campaign must have ended, such as 90d')
    .option('--dry-run', 'only list them')
    .option(...JSON_FLAG)
    .action(async (options) => (await import('../prune.js')).prune(options));
}
