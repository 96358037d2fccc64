import { stringify } from 'csv-stringify/sync';
import { table } from '../cli/table.js';
import { type Figure, type Figures, perRequestUnits } from './figures.js';

const ON_SCREEN = ['avg', 'min', 'max', 'p99', 'p90', 'p75'];
const IN_CSV = ['avg', 'min', 'max', 'p99', 'p95', 'p90', 'p75', 'p50', 'p25', 'p10', 'p5', 'p1'];
const STREAMED = /^(time_to|inter_token|output_token_throughput_per_user)/;

const twoPlaces = new Intl.NumberFormat('en-US', { minimumFractionDigits: 2, maximumFractionDigits: 2 });

function rowOf([tag, figure]: [string, Figure], columns: string[]): string[] {
  const title = tag.replace(/(^|_)(.)/g, (_, gap, letter) => `${gap && ' '}${letter.toUpperCase()}`);
  const cells = columns.map((name) => (name in figure ? twoPlaces.format(Number(figure[name])) : 'N/A'));
  return [`${title} (${figure.unit.replace('requests/sec', 'per sec')})`, ...cells];
}

const shown = (figures: Figures, streaming: boolean): [string, Figure][] =>
  Object.entries(figures).filter(([tag]) => streaming || !STREAMED.test(tag));

export const screenTable = (figures: Figures, streaming: boolean): string =>
  table(
    ['Statistic', ...ON_SCREEN],
    shown(figures, streaming).map((entry) => rowOf(entry, ON_SCREEN)),
    1,
  );

export function csvTables(figures: Figures, streaming: boolean): string {
  const rows = (perRequest: boolean, columns: string[]) =>
    shown(figures, streaming)
      .filter(([tag]) => tag in perRequestUnits === perRequest)
      .map((entry) => rowOf(entry, columns));
  const all = [['Metric', ...IN_CSV], ...rows(true, IN_CSV), [], ['Metric', 'Value'], ...rows(false, ['avg'])];
  return stringify(all, { record_delimiter: 'windows' });
}
