import type { Result } from '../formats/summary.js';

/** Every cost is here, since a result does not say whether its tokens were priced. */
const FROM_TOKENS =
  /^(steady\.)?((tpot|decodeSpeed|totalSpeed|isl|osl|cost)\.|throughput\.(input|output|total)$|energy\.perToken$)/;

export const hasEstimates = ({ warnings }: Pick<Result, 'warnings'>): boolean =>
  warnings.some(({ code }) => code === 'estimated-tokens');

/** Whether a figure rests on token counts that were only estimated. */
export const isEstimate = (result: Pick<Result, 'warnings'>, metric = ''): boolean =>
  hasEstimates(result) && FROM_TOKENS.test(metric);
