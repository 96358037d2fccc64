import * as yaml from 'yaml';
import { InputError, type Problem } from '../errors.js';

export const MAX_DEPTH = 64;
export const TOO_DEEP = `The plan is nested more than ${MAX_DEPTH} levels deep, or an alias holds itself.`;
const MAX_ERRORS = 10;

type Locate = (offset: number) => { file: string; line: number; column: number };

/** The usual causes of a syntax error, which the parser's own words do not name. */
const habits: [RegExp, string][] = [
  [/^ *\t/, 'Indent with spaces, not tabs.'],
  [/^ *\u00A0|:\u00A0/, 'This line has a non-breaking space. Type a plain one.'],
  [/^\s*```/, 'Remove the Markdown fence.'],
  [/^\s*\/\//, 'A comment begins with #.'],
  [/[[{].*[^"']\$\{/, `Inside [ ] or { }, put "\${inputs.NAME}" in quotes.`],
  [/^[^#"'[{]*: [^#"'[{]*: /, 'Put text that holds ": " in quotes.'],
];

function describeFaults(faults: yaml.YAMLError[], text: string, at: Locate): Problem[] {
  const lines = text.split('\n');
  const problems = new Map<number, Problem>();
  for (const { pos, message } of faults) {
    const place = at(pos[0]);
    if (problems.has(place.line) || problems.size === MAX_ERRORS) continue;
    const line = lines[place.line - 1]?.slice(0, 300) ?? '';
    const [, remedy = ''] = habits.find(([habit]) => habit.test(line)) ?? [];
    // The library may quote the source after a colon, and the source may be a secret.
    const cause = message.replace(/: .*/s, '');
    problems.set(place.line, { ...place, message: `Not valid YAML or JSON: ${cause}. ${remedy}`.trimEnd() });
  }
  return [...problems.values()];
}

/** Feeds the parser piece by piece, to stop at deep nesting before it costs time and stack. */
function* tokensOf(text: string, lineCounter: yaml.LineCounter, at: Locate): Generator<yaml.CST.Token> {
  const parser = new yaml.Parser(lineCounter.addNewLine);
  lineCounter.addNewLine(0);
  for (const piece of new yaml.Lexer().lex(text)) {
    yield* parser.next(piece);
    if (parser.stack.length > 2 * MAX_DEPTH) throw new InputError([{ ...at(parser.offset), message: TOO_DEEP }]);
  }
  yield* parser.end();
}

/** The root node of the text's one document. Fills `lineCounter`, on which `at` relies. */
export function parseSyntax(text: string, lineCounter: yaml.LineCounter, at: Locate): unknown {
  const composer = new yaml.Composer({ uniqueKeys: false });
  const [first, second, third] = composer.compose(tokensOf(text, lineCounter, at), true, text.length);
  const { contents, errors, warnings } = first as yaml.Document.Parsed;
  const faults = [...errors, ...warnings.filter(({ code }) => code === 'TAG_RESOLVE_FAILED')];
  if (faults.length > 0) throw new InputError(describeFaults(faults, text, at));
  const onlyClosingRule = yaml.isScalar(second?.contents) && second.contents.value === null && !third;
  if (second && !onlyClosingRule) {
    const message = 'A plan is one YAML document, and a second one starts here.';
    throw new InputError([{ ...at(second.range[0]), message }]);
  }
  return contents;
}
