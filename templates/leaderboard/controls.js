const all = (selector, root = document) => [...root.querySelectorAll(selector)];

function chooseAxes(group) {
  const chosen = all('[name=axis]', group)
    .map(({ value }) => value)
    .join(' ');
  for (const figure of all('figure', group)) figure.hidden = figure.dataset.axes !== chosen;
}

/** Cells without a figure go last either way. */
function sortRows(table, column, direction) {
  const keyed = all('tbody tr', table).map((row) => {
    const { dataset, textContent } = row.cells[column];
    return { row, order: Number(dataset.order), text: textContent };
  });
  const compare = (a, b) => a.order - b.order || a.text.localeCompare(b.text, 'en', { numeric: true });
  keyed.sort((a, b) => !a.text - !b.text || (direction === 'ascending' ? compare(a, b) : compare(b, a)));
  table.tBodies[0].append(...keyed.map(({ row }) => row));
  for (const [index, head] of all('th', table).entries()) head.ariaSort = index === column ? direction : null;
}

/** Headings sort a table; where it is shown as cards, a list does. */
function makeSortable(runs) {
  const table = runs.querySelector('table');
  const list = runs.querySelector('[name=sort]');
  for (const [column, head] of all('th', table).entries()) {
    const button = Object.assign(document.createElement('button'), { textContent: head.textContent });
    button.onclick = () => sortRows(table, column, head.ariaSort === 'ascending' ? 'descending' : 'ascending');
    head.replaceChildren(button);
    list.add(new Option(`${button.textContent} ↑`, `${column} ascending`));
    list.add(new Option(`${button.textContent} ↓`, `${column} descending`));
  }
  list.value = '1 ascending';
  list.onchange = () => sortRows(table, Number.parseInt(list.value, 10), list.value.split(' ')[1]);
}

function filter(query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  let matches = 0;
  for (const group of all('.group')) {
    const rows = all('tbody tr', group);
    const title = group.querySelector('h2').textContent;
    for (const row of rows) {
      const text = [title, ...all('td', row).map((cell) => cell.textContent)].join(' ').toLowerCase();
      row.hidden = !words.every((word) => text.includes(word));
    }
    const shown = rows.filter((row) => !row.hidden).length;
    group.hidden = !shown;
    matches += shown;
  }
  document.querySelector('#matches').value = words.length ? `Matching runs: ${matches}` : '';
}

for (const controls of all('.controls')) controls.hidden = false;
for (const runs of all('.runs')) makeSortable(runs);
for (const select of all('[name=axis]')) select.onchange = () => chooseAxes(select.closest('.group'));
for (const input of all('#filter')) input.oninput = () => filter(input.value);
