import type { Command } from 'commander';

export function addInstrumentCommands(_program: Command): void {}
