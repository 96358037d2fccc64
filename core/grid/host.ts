import { z } from 'zod';

const text = z.string().min(1);
const argumentList = z.array(z.string()).min(1);

const common = {
  hourlyCost: z.number().nonnegative().optional().describe('Dollars an hour for the whole machine.'),
  accelerator: text.optional().describe('The GPU model, for the check that a model fits.'),
  count: z.int().positive().optional().describe('How many GPUs it has.'),
  memoryGiB: z.number().positive().optional().describe('Memory of each GPU.'),
};

const ssh = {
  user: text.optional(),
  port: z.int().min(1).max(65535).optional(),
  identityFile: text.optional(),
  sshOptions: z.record(text, z.string()).optional().describe('Passed to ssh as -o NAME=VALUE.'),
  tunnel: z.boolean().optional().describe('Send load through ssh; by default only if the port cannot be reached.'),
};

/** A machine and how to obtain it: the same in a plan and in its grid. */
export const hostSchema = z.discriminatedUnion('provider', [
  z.strictObject({ provider: z.literal('local'), ...common }),
  z.strictObject({
    provider: z.literal('worker'),
    worker: text.optional().describe("The worker's name; by default the host's."),
    ...common,
  }),
  z.strictObject({ provider: z.literal('ssh'), address: text, ...ssh, ...common }),
  z.strictObject({
    provider: z.literal('slurm'),
    partition: text.optional(),
    gres: text.optional(),
    timeLimitMinutes: z.int().positive().optional().describe("The job's time limit; by default 240."),
    sbatch: z.array(z.string()).optional().describe('More arguments for sbatch.'),
    ...common,
  }),
  z.strictObject({
    provider: z.literal('command'),
    acquire: argumentList,
    list: argumentList,
    release: argumentList,
    renew: argumentList.optional(),
    ttlMinutes: z
      .int()
      .positive()
      .optional()
      .describe('How long a machine lives after acquire or renew; by default 30, or 720 without renew.'),
    workingDir: text.optional().describe("Where these programs run; by default the plan's folder."),
    ...ssh,
    ...common,
  }),
]);
export type HostSpec = z.infer<typeof hostSchema>;

/** Whether the machine is obtained for the campaign, through programs and files of the worker that asks. */
export const isRented = ({ provider }: HostSpec): boolean => provider === 'slurm' || provider === 'command';
