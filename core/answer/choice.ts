import type { Result } from '../formats/summary.js';
import { breakEvens } from './break-even.js';
import { trafficPhrase } from './phrases.js';
import type { Findings } from './series.js';
import type { WorkingPoint } from './working-point.js';

/** The machine or the API, where the answer names one of such a pair: on a shape that both ran, if there is one. */
export function choiceAt(named: Result | undefined, findings: Findings, points: WorkingPoint[]): string {
  const { deployment = '', shape } = points.find(({ result }) => result === named)?.series ?? {};
  const unsound = new Set(
    points.filter(({ sound }) => !sound).map(({ series }) => `${series.deployment}/${series.shape}`),
  );
  const [pair] = breakEvens(findings.deployments, points)
    .filter((one) => [one.own, one.api].includes(deployment) && (one.measured || one.shape === shape))
    .filter((one) => !unsound.has(`${one.api}/${one.shape}`) && !unsound.has(`${one.api}/${shape}`))
    .sort(
      (a, b) =>
        Number(b.measured) - Number(a.measured) ||
        Number(b.shape === shape) - Number(a.shape === shape) ||
        a.requestCost - b.requestCost ||
        a.hourlyCost / a.capacityPerHour - b.hourlyCost / b.capacityPerHour,
    );
  if (!pair) return '';
  const where = pair.shape === shape ? '' : `On ${pair.shape}, which both ran, `;
  const choice =
    pair.evenPerHour > pair.capacityPerHour
      ? `${pair.api} is cheaper at any traffic that ${pair.own} was seen to carry.`
      : `${pair.own} is cheaper than ${pair.api} above ${trafficPhrase(pair.evenPerHour)}.`;
  const basis = pair.measured
    ? ''
    : ` That is by ${pair.api}'s list price: its cost was not measured on these requests.`;
  return where + choice + basis;
}
