import type { Capacity } from '../../../core/answer/capacity.js';
import { standingOf } from '../../../core/answer/outcome.js';
import { clip, obstaclePhrase } from '../../../core/answer/phrases.js';
import { formatNumber } from '../../../core/metrics/format.js';
import { type Block, type Cell, type Column, introduced, paragraph, tableOf } from '../blocks.js';
import { figureColumns, firstMeasured, LATENCY, loadText, SPEED, seriesColumn } from '../columns.js';
import type { View } from '../view.js';

const MAX_ROWS = 24;
const MAX_CHIPS = 12;

/** Every load tried, or those around the limit when there are many. */
function loadsCell({ series, best, from }: Capacity): Cell {
  const at = best ? series.points.indexOf(best) : 0;
  const start = Math.max(0, Math.min(at - MAX_CHIPS / 2, series.points.length - MAX_CHIPS));
  const chips = series.points.slice(start, start + MAX_CHIPS).map(({ result, load }) => ({
    text: load === undefined ? 'trace' : formatNumber(load),
    tone: standingOf(result).tone,
  }));
  const notes = [
    from?.load !== undefined && `not below ${formatNumber(from.load)}`,
    chips.length < series.points.length && `${chips.length} of ${formatNumber(series.points.length)} loads`,
  ];
  return { chips, note: notes.filter(Boolean).join('; ') };
}

function nextCell({ series, next, unheld, search }: Capacity): Cell {
  const note = next?.result.limits.map(({ message }) => clip(message, 200)).join('\n');
  if (search && search.outcome !== 'found') return { text: clip(search.message, 300), note };
  if (unheld) return { text: `Heavier loads were not held to ${unheld.join(' or ')}` };
  if (!next) return { text: 'No heavier load was checked' };
  return { text: `At ${loadText(series.axis, next.load)}, ${obstaclePhrase(next.result)}`, note };
}

export function capacityBlocks(view: View): Block[] {
  const { results } = view.summary;
  const figures = [...firstMeasured(results, SPEED), ...firstMeasured(results, LATENCY), 'cost.perMillionOutput'];
  if (!view.capacities.length) {
    const speed = (point: View['points'][number]): number => point.result.metrics[figures[0] ?? ''] ?? 0;
    const columns: Column<View['points'][number]>[] = [
      seriesColumn(view, ({ series }) => series),
      { label: 'Fastest at', fit: 'number', cell: ({ series, load }) => loadText(series.axis, load) },
      ...figureColumns(figures, ({ result }: View['points'][number]) => result),
    ];
    const ranked = view.points.length > 1 ? view.points.toSorted((a, b) => speed(b) - speed(a)) : [];
    return introduced(
      paragraph('The load of highest throughput. With success rules, a plan learns the heaviest load that meets them.'),
      tableOf(ranked, columns, MAX_ROWS),
    );
  }
  const columns: Column<Capacity>[] = [
    seriesColumn(view, ({ series }) => series),
    { label: 'Loads tried', cell: loadsCell },
    {
      label: 'Meets rules to',
      fit: 'number',
      cell: ({ series, best }) => (best ? loadText(series.axis, best.load) : 'no load'),
    },
    ...figureColumns(figures, ({ best }: Capacity) => best?.result),
    { label: 'What stops it', fit: 'prose', cell: nextCell },
  ];
  const featuredFirst = (capacity: Capacity): number => Number(capacity.series !== view.featured?.series);
  const ranked = view.standings.flatMap(({ capacities }) => capacities);
  const rows = ranked.length > MAX_ROWS ? ranked.toSorted((a, b) => featuredFirst(a) - featuredFirst(b)) : ranked;
  return tableOf(rows, columns, MAX_ROWS, 'rows, best deployment first');
}
