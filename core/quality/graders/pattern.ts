import { RE2JS } from 're2js';
import { messageOf } from '../../errors.js';
import { quoted } from '../item.js';

const MAX_CHARS = 2000;
/** Matching takes at most this many steps for each character of the answer. */
const MAX_STEPS = 2500;

/** A user's regex, for an engine that never backtracks. */
export function compilePattern(source: string, ignoreCase = false): RE2JS {
  const refuse = (why: string) => new Error(`the pattern ${quoted(source)} ${why}`);
  if (source.length > MAX_CHARS) throw refuse(`is past the limit of ${MAX_CHARS} characters`);
  let pattern: RE2JS;
  try {
    pattern = RE2JS.compile(RE2JS.translateRegExp(source), ignoreCase ? RE2JS.CASE_INSENSITIVE : 0);
  } catch (error) {
    const hint = /\(\?<?[=!]|\\[1-9]/.test(source) ? '; RE2 syntax has no look-around and no back-references' : '';
    throw refuse(`is not valid (${messageOf(error)})${hint}`);
  }
  if (pattern.programSize() > MAX_STEPS) throw refuse('repeats too much; lower the counts in its braces');
  return pattern;
}
