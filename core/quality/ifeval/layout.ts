import { count, escapeRegExp, trimmed, unfenced } from '../text.js';

/** The parts between dividers; nothing when two dividers have nothing between them. */
export function partsAround(text: string, divider: string): string[] | undefined {
  const parts = text.split(divider).map((part) => part.trim());
  return parts.slice(1, -1).includes('') ? undefined : parts.filter(Boolean);
}

export function opensParagraph(text: string, word: string, nth: number, total: number): boolean {
  const paragraphs = text.split('\n\n').map((paragraph) => paragraph.trim());
  // As in IFEval, blank paragraphs are not counted, yet they hold a position.
  if (paragraphs.filter(Boolean).length !== total || nth > total) return false;
  const opening = /^'*"*([^\s.,?!'"]*)/.exec(paragraphs[nth - 1] ?? '')?.[1];
  return opening?.toLowerCase() === word.toLowerCase();
}

export function hasPostscript(text: string, marker: string): boolean {
  const spaced = escapeRegExp(marker).replace(/\\\.(?!$)/g, '\\.\\s?');
  return new RegExp(spaced, 'i').test(text);
}

export const bulletCount = (text: string): number => count(text, /(?<=^|\n)[^\S\n]*(?:\*[^*]|-)/g);

export function highlightCount(text: string): number {
  const spans = [/\*([^\n*]*)\*/g, /\*\*([^\n*]*)\*\*/g].flatMap((pattern) => [...text.matchAll(pattern)]);
  return spans.filter(([, inside]) => inside?.trim()).length;
}

export function hasTitle(text: string): boolean {
  return text.split('\n').some((line) => {
    const [from, to] = [line.indexOf('<<'), line.lastIndexOf('>>')];
    return from >= 0 && to > from && trimmed(line.slice(from, to), /[<>]/).trim() !== '';
  });
}

export function isJson(text: string): boolean {
  try {
    JSON.parse(unfenced(text));
    return true;
  } catch {
    return false;
  }
}
