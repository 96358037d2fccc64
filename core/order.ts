const NUMBER = /(\d+(?:\.\d+)?)/;

const compareText = (a: string, b: string): number => Number(a > b) - Number(a < b);

/** Orders codes and ids by their numbers: `c8` before `c32`, `r2.25` before `r2.5`. The same in every locale. */
export function compareCodes(a: string, b: string): number {
  const left = a.split(NUMBER);
  const right = b.split(NUMBER);
  for (let at = 0; at < Math.min(left.length, right.length); at++) {
    const [x = '', y = ''] = [left[at], right[at]];
    const order = at % 2 ? Number(x) - Number(y) : compareText(x, y);
    if (order) return order;
  }
  return left.length - right.length || compareText(a, b);
}
