import type { DeploymentSummary, Metrics } from '../formats/summary.js';
import type { WorkingPoint } from './working-point.js';

/** A machine paid by the hour beside an API paid by the token, on one request shape. */
export interface BreakEven {
  shape: string;
  own: string;
  api: string;
  hourlyCost: number;
  /** Dollars that the API asks for one request. */
  requestCost: number;
  /** The traffic at which both cost the same, and the most that the machine was seen to carry, in requests an hour. */
  evenPerHour: number;
  capacityPerHour: number;
}

function requestCost({ price }: DeploymentSummary, api: WorkingPoint | undefined, own: Metrics): number | undefined {
  const measured = api?.result.metrics['cost.perThousandRequests'];
  // An API that stopped early did less work for its money, so it is priced at the lengths that the machine served.
  const shorter = api?.result.warnings.some(({ code }) => code === 'length-mismatch');
  if (measured !== undefined && !shorter) return measured / 1000;
  const [isl, osl] = [own['isl.avg'], own['osl.avg']];
  return price && isl !== undefined && osl !== undefined ? (isl * price.input + osl * price.output) / 1e6 : undefined;
}

export function breakEvens(deployments: DeploymentSummary[], points: WorkingPoint[]): BreakEven[] {
  const priced = new Set(
    points.filter(({ result }) => 'cost.total' in result.metrics).map(({ result }) => result.deployment),
  );
  const apis = deployments.filter(({ id, price, hourlyCost }) => !hourlyCost && (price || priced.has(id)));
  const hourly = new Map(deployments.map(({ id, price, hourlyCost }) => [id, price ? undefined : hourlyCost]));
  const byKey = new Map(points.map((point) => [`${point.result.deployment}/${point.series.shape}`, point]));
  return points.flatMap(({ series: { deployment, shape }, result: { metrics }, sound }) => {
    const [hourlyCost, perSecond] = [hourly.get(deployment), metrics['throughput.requests']];
    if (!hourlyCost || !perSecond || !sound) return [];
    return apis.flatMap((api) => {
      const cost = requestCost(api, byKey.get(`${api.id}/${shape}`), metrics);
      if (!cost) return [];
      const traffic = { evenPerHour: hourlyCost / cost, capacityPerHour: perSecond * 3600 };
      return [{ shape, own: deployment, api: api.id, hourlyCost, requestCost: cost, ...traffic }];
    });
  });
}
