import { z } from 'zod';

/** Why an answer did not pass. */
export const failureModes = ['wrong', 'badFormat', 'truncated', 'refusal', 'empty', 'repetition'] as const;
export type FailureMode = (typeof failureModes)[number];

/** What became of one row of a data set in one trial. */
export interface Grade {
  row: number;
  /** `requestFailed`: there is no answer; `unjudged`: there is one, and no verdict on it. */
  outcome: 'pass' | FailureMode | 'requestFailed' | 'unjudged';
  /** The answer's start and end. */
  answer: string;
  note?: string;
  score?: number;
  /** IFEval's verdict on each instruction. */
  followed?: { strict: boolean[]; loose: boolean[] };
  /** Set when it is unjudged because the judge was not asked or not reached. */
  pending?: true;
}

const exampleSchema = z.object({
  /** Counted from 0 among the data set's rows. */
  row: z.number(),
  prompt: z.string(),
  reference: z.string().optional(),
  answer: z.string(),
  note: z.string().optional(),
});
export type Example = z.infer<typeof exampleSchema>;

const versusBaselineSchema = z.object({
  /** Rows that both deployments have a grade for. */
  compared: z.number(),
  /** Rows that passed less often here than on the baseline, and more often. */
  lost: z.number(),
  gained: z.number(),
  /** The chance of so uneven a split between equally good deployments. */
  pValue: z.number(),
  verdict: z.enum(['worse', 'better', 'within-chance', 'same']),
  /** The first few rows of each kind, with the baseline's answer. */
  examples: z.array(exampleSchema.extend({ change: z.enum(['lost', 'gained']), baselineAnswer: z.string() })),
});
export type VersusBaseline = z.infer<typeof versusBaselineSchema>;

/** What a quality result holds beside its metrics. Counts are over all repeats. */
export const qualitySchema = z.object({
  /** Requests sent, and those that brought no answer to grade. */
  asked: z.number(),
  requestsFailed: z.number(),
  /** Answers that still await the judge, and so keep the campaign incomplete. */
  pending: z.number(),
  modes: z.array(z.object({ mode: z.enum(failureModes), count: z.number(), examples: z.array(exampleSchema) })),
  versusBaseline: versusBaselineSchema.optional(),
});
export type Quality = z.infer<typeof qualitySchema>;

/** What a judge said of one answer in one epoch: a score, or its own failure. */
export const verdictSchema = z.object({
  formatVersion: z.literal(1),
  score: z.number().optional(),
  /** `request`: no reply came; `unreadable`: the reply holds no single verdict. */
  failure: z.enum(['request', 'unreadable']).optional(),
  /** The judge's words or the failure's, bounded and free of secrets. */
  reason: z.string(),
  inputTokens: z.number().optional(),
  outputTokens: z.number().optional(),
  /** Dollars, as the provider reported them or else at the judge's price. */
  cost: z.number().optional(),
});
export type Verdict = z.infer<typeof verdictSchema>;
