import type { Command } from 'commander';

export function addLeaderboardCommands(_program: Command): void {}
