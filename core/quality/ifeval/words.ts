import { count, escapeRegExp } from '../text.js';

/** Python's `\w`, which covers every script. */
const WORD = String.raw`[\p{L}\p{N}_]`;
const BOUNDARY = `(?:(?<=${WORD})(?!${WORD})|(?<!${WORD})(?=${WORD}))`;

export const wordCount = (text: string): number => count(text, new RegExp(`${WORD}+`, 'gu'));

export const hasWord = (text: string, word: string): boolean =>
  new RegExp(BOUNDARY + escapeRegExp(word) + BOUNDARY, 'iu').test(text);

export const isUpperCase = (text: string): boolean => /\p{Uppercase}/u.test(text) && !/\p{Lowercase}/u.test(text);
export const isLowerCase = (text: string): boolean => /\p{Lowercase}/u.test(text) && !/\p{Uppercase}/u.test(text);

/** Words are cut as in the Penn Treebank: a hyphen joins, and the end of a contraction is a word of its own. */
const TOKEN_BREAK = /[\s,;:!?()[\]{}<>"“”‘’*@#$%&]|--|\.\.\.|(?=n't\b|'(?:s|m|d|ll|re|ve)\b)/i;

export const capitalWordCount = (text: string): number => text.split(TOKEN_BREAK).filter(isUpperCase).length;

const ABBREVIATION = /^(mrs?|ms|dr|prof|st|jr|sr|vs|inc|corp|co|ltd|gen|sen|rep|([a-z]\.){1,3}[a-z])$/i;
const INITIAL = /^\p{Lu}$/u;
/** A number or a small letter may label an entry of a list. */
const LABEL = /^(\d[\d,.-]*|\p{Ll})$/u;

/** Whether a word ends a sentence, given the next. After Kiss and Strunk's Punkt, without its trained lists. */
function endsSentence(word: string, next: string): boolean {
  const closed = /[.?!][)"';}\]*:@({[]/.test(word);
  if (closed || /[?!]$/.test(word)) return !/\.\.[^.]*$/.test(word);
  if (!word.endsWith('.') || word.endsWith('..')) return false;
  const stem = word.slice(0, -1).replace(/^[("'[*]+/, '');
  if (INITIAL.test(stem) || ABBREVIATION.test(stem)) return false;
  return !LABEL.test(stem) || !/^\p{Ll}/u.test(next);
}

export function sentenceCount(text: string): number {
  const words = text.trim().split(/\s+/);
  return words.filter((word, at) => at === words.length - 1 || endsSentence(word, words[at + 1] ?? '')).length;
}
