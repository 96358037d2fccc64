import type { Metrics, Result } from '../formats/summary.js';
import { isEstimate } from '../metrics/estimates.js';

/** How fast a result is, in the unit of its modality: the first of these that it holds. */
export const SPEED = ['asr.rtfx', 'image.perSecond', 'embedding.perSecond', 'throughput.output', 'throughput.requests'];

/** Its cost for a unit of that work, and the unit in words. */
export const unitCosts: Record<string, string> = {
  'cost.perMillionOutput': 'million output tokens',
  'cost.perAudioHour': 'hour of audio',
  'cost.perImage': 'image',
  'cost.perMillionEmbeddings': 'million embeddings',
};
export const UNIT_COST = Object.keys(unitCosts);

export const heldBy = (metrics: Metrics, names: string[]): string | undefined => names.find((name) => name in metrics);

export const speedIn = (metrics: Metrics = {}): number => metrics[heldBy(metrics, SPEED) ?? ''] ?? 0;

export const unitCostIn = (metrics: Metrics = {}): number | undefined => metrics[heldBy(metrics, UNIT_COST) ?? ''];

/** The figures that a result may be ranked by: none, where its speed rests on estimated token counts. */
export const rankedBy = (result?: Result): Metrics | undefined =>
  result && isEstimate(result, heldBy(result.metrics, SPEED)) ? undefined : result?.metrics;
