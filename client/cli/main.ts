#!/usr/bin/env node
import { Command, CommanderError } from 'commander';
import { InputError, messageOf } from '../../core/errors.js';
import { version } from '../../infra/paths.js';
import { addCampaignCommands } from './commands/campaign.js';
import { addCompareCommands } from './commands/compare.js';
import { addFlagCommands } from './commands/flags.js';
import { addInstrumentCommands } from './commands/instrument.js';
import { addLeaderboardCommands } from './commands/leaderboard.js';
import { addPlanCommands } from './commands/plan.js';
import { addScheduleCommands } from './commands/schedule.js';
import { addServiceCommands } from './commands/service.js';
import { exitCodes, say } from './output.js';

const program = new Command('seatrial')
  .description('Benchmark model serving: write a plan, get a report.')
  .version(version)
  .showHelpAfterError('(add --help for usage)')
  .exitOverride();

// A command file imports its work only when it runs, so that `--help` starts at once.
addPlanCommands(program);
addCampaignCommands(program);
addFlagCommands(program);
addScheduleCommands(program);
addCompareCommands(program);
addLeaderboardCommands(program);
addServiceCommands(program);
addInstrumentCommands(program);

process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
});

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError && error.exitCode === 0) process.exit(exitCodes.ok);
  const badInput = error instanceof InputError || error instanceof CommanderError;
  if (!(error instanceof CommanderError)) say(messageOf(error));
  if (process.argv.includes('--json')) {
    const problems = error instanceof InputError ? error.problems : undefined;
    process.stdout.write(`${JSON.stringify({ error: messageOf(error), problems }, null, 2)}\n`);
  }
  process.exitCode = badInput ? exitCodes.badInput : exitCodes.incomplete;
}
