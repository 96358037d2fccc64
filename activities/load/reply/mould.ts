import type { Dialect, OutputKind } from '../dialects/dialect.js';

/**
 * Most frames of a stream differ only in their text. One that fits the mould of an earlier frame means the same but
 * for that text, and need not be parsed.
 */
export interface Mould {
  before: string;
  after: string;
  kind: OutputKind;
}

const MARK = 'mould mark';
const NEEDS_PARSING = /["\\\p{Cc}]/u;

/** A frame's output, if it has one piece of it and says nothing else that can change during a reply. */
function soleOutput(dialect: Dialect, frame: string): { kind: OutputKind; text: string } | undefined {
  const outputs: { kind: OutputKind; text: string }[] = [];
  let more = false;
  const other = () => {
    more = true;
  };
  try {
    dialect.read(JSON.parse(frame), {
      output: (kind, text) => typeof text === 'string' && text && outputs.push({ kind, text }),
      provider() {},
      summarised: other,
      results: () => void other(),
      lacks: other,
      usage: other,
      finish: other,
      close: other,
      error: other,
    });
  } catch {
    return undefined;
  }
  return outputs.length === 1 && !more ? outputs[0] : undefined;
}

export function mouldOf(dialect: Dialect, frame: string): Mould | undefined {
  const output = soleOutput(dialect, frame);
  const at = output ? frame.indexOf(`"${output.text}"`) + 1 : 0;
  if (!output || !at) return undefined;
  const mould = { before: frame.slice(0, at), after: frame.slice(at + output.text.length), kind: output.kind };
  // The same text may stand elsewhere in the frame, as a key or another value.
  const marked = output.text === MARK ? undefined : soleOutput(dialect, mould.before + MARK + mould.after);
  return marked?.text === MARK && marked.kind === mould.kind ? mould : undefined;
}

/** The text of a frame that fits; otherwise empty. */
export function textIn({ before, after }: Mould, frame: string): string {
  const end = frame.length - after.length;
  if (frame.slice(0, before.length) !== before || frame.slice(end) !== after) return '';
  const text = frame.slice(before.length, end);
  return NEEDS_PARSING.test(text) ? '' : text;
}
