import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { quantities } from '../../core/metrics/table.js';
import { packagePath } from '../../infra/paths.js';

const marks = ({ statistics, steady }) => [statistics && (statistics.length > 3 ? 'D' : 'G'), steady && 'S'];

// After a change to the table, `npx vitest run test/metrics/reference -u` rewrites the page's list.
test('the reference page lists the metric table', async () => {
  const path = packagePath('docs/metrics.md');
  const rows = Object.entries(quantities).map(([name, quantity]) => {
    const cells = [
      `\`${name}\``,
      marks(quantity).filter(Boolean).join(' '),
      quantity.unit,
      quantity.better,
      quantity.formula,
    ];
    return `| ${cells.join(' | ')} |\n`;
  });
  const page = readFileSync(path, 'utf8');
  const list = /(?<=\| Name \| Forms \| Unit \| Better \| Definition \|\n\|[-|]+\n)(?:\|.*\n)*/;
  expect(page).toMatch(list);
  await expect(page.replace(list, () => rows.join(''))).toMatchFileSnapshot(path);
});
