export const escapeRegExp = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&');

export const count = (text: string, pattern: RegExp): number => text.match(pattern)?.length ?? 0;

/** Drops the characters that match from both ends. A regex anchored at the end would take quadratic time. */
export function trimmed(text: string, edge: RegExp): string {
  let [from, to] = [0, text.length];
  while (from < to && edge.test(text.charAt(from))) from++;
  while (from < to && edge.test(text.charAt(to - 1))) to--;
  return text.slice(from, to);
}

/** The text without a Markdown code fence around it. */
export const unfenced = (text: string): string =>
  text
    .trim()
    .replace(/^```(json)?/i, '')
    .replace(/```$/, '')
    .trim();

export const comparable = (text: string, ignoreCase: boolean): string =>
  (ignoreCase ? text.toLowerCase() : text).normalize('NFC').trim();

const KEPT = { start: 200, end: 120 };

/** A text short enough to show. Its end is kept too, since that is where a result stands. */
export function bothEnds(text: string): string {
  const whole = text.trim();
  if (whole.length <= KEPT.start + KEPT.end + 3) return whole;
  return [whole.slice(0, KEPT.start), whole.slice(-KEPT.end)].join(' … ').replace(/\p{Surrogate}/gu, '');
}
