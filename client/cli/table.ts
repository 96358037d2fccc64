import Table from 'cli-table3';
import { plain } from './output.js';

const borders = 'top top-mid top-left top-right bottom bottom-mid bottom-left bottom-right left left-mid mid mid-mid';
const chars = Object.fromEntries(`${borders} right right-mid`.split(' ').map((name) => [name, '']));

/** Aligned columns without borders. The first `textColumns` are set left and the rest right, as numbers are. */
export function table(head: string[], rows: string[][], textColumns = head.length): string {
  const result = new Table({
    head,
    chars: { ...chars, middle: '  ' },
    colAligns: head.map((_, column) => (column < textColumns ? 'left' : 'right')),
    style: { head: [], border: [], 'padding-left': 0, 'padding-right': 0 },
  });
  for (const row of rows) result.push(row.map(plain));
  return result.toString().replace(/ +$/gm, '');
}
