import { extname } from 'node:path';
import { pipeline } from 'node:stream';
import { CsvError, parse } from 'csv-parse';
import { messageOf } from '../../../core/errors.js';
import { MAX_ROW_CHARS, type Piece, readElements, readLines, readText, UnreadableError } from './text.js';

export type Row<T> = { line: number | undefined; problem: string } | { line: number; value: T };

/** What a kind of file holds. `read` throws a message for a row that is wrong. */
export interface RowKind<T> {
  /** A CSV file's header is the first line that has one of these. */
  columns: readonly string[];
  /** The extensions that it may have. */
  formats: readonly string[];
  read(value: unknown): T;
}

type Reader = (path: string, columns: readonly string[]) => AsyncGenerator<Row<unknown>>;

const SEPARATORS = [',', ';', '\t', '|'];
const LINES_ABOVE_HEADER = 20;

/** `Input Length`, `inputLength` and `input_length` are one key. */
export const keyOf = (name: string) => name.toLowerCase().replace(/[\s_-]/g, '');

export const withPlainKeys = (row: object): Record<string, unknown> =>
  Object.fromEntries(Object.entries(row).map(([name, value]) => [keyOf(name), value]));

function parseJson({ line, text }: Piece): Row<unknown> {
  try {
    return { line, value: JSON.parse(text) };
  } catch (error) {
    return { line, problem: `not valid JSON (${messageOf(error)})` };
  }
}

async function* textRows(path: string): AsyncGenerator<Row<unknown>> {
  for await (const { line, text } of readLines(path)) yield { line, value: text.trim() };
}

async function* jsonRows(path: string): AsyncGenerator<Row<unknown>> {
  let isList = false;
  for await (const text of readText(path)) {
    isList = text.trimStart().startsWith('[');
    if (text.trim()) break;
  }
  for await (const piece of isList ? readElements(path) : readLines(path)) {
    if (!piece.text.trimStart().startsWith('//')) yield parseJson(piece);
  }
}

async function findHeader(path: string, columns: readonly string[]) {
  const wanted = new Set(columns.map(keyOf));
  for await (const { line, text } of readLines(path)) {
    if (line > LINES_ABOVE_HEADER) break;
    const [best] = SEPARATORS.map((separator) => ({ separator, cells: text.split(separator) }))
      .filter(({ cells }) => cells.some((cell) => wanted.has(keyOf(cell.replaceAll('"', '')))))
      .sort((a, b) => b.cells.length - a.cells.length);
    if (best) return { line, separator: best.separator };
  }
  throw new UnreadableError(`no header row names one of the columns ${columns.join(', ')}`, 1);
}

async function* csvRows(path: string, columns: readonly string[]): AsyncGenerator<Row<unknown>> {
  const header = await findHeader(path, columns);
  const parser = parse({
    delimiter: header.separator,
    from_line: header.line,
    record_delimiter: '\n',
    relax_column_count: true,
    relax_quotes: true,
    trim: true,
    info: true,
    max_record_size: MAX_ROW_CHARS,
  });
  let names: string[] | undefined;
  let next = header.line;
  try {
    // The pipeline's error also ends the iteration, which is where it is handled.
    for await (const { record, info } of pipeline(readText(path), parser, () => {})) {
      const cells: string[] = record;
      const line = next;
      next = info.lines + 1;
      if (cells.every((cell) => !cell) || cells.join() === names?.join()) continue;
      if (!names) names = cells;
      else if (cells.slice(names.length).some(Boolean)) {
        const problem = `${cells.length} cells under ${names.length} columns; quote text that holds "${header.separator}"`;
        yield { line, problem };
      } else yield { line, value: Object.fromEntries(names.map((name, at) => [name, cells[at] || undefined])) };
    }
  } catch (error) {
    throw error instanceof CsvError ? new UnreadableError(`not valid CSV (${error.message})`, next) : error;
  }
}

const readers: Record<string, Reader> = {
  '.txt': textRows,
  '.jsonl': jsonRows,
  '.ndjson': jsonRows,
  '.json': jsonRows,
  '.csv': csvRows,
  '.tsv': csvRows,
};

function describeFault(error: unknown): string {
  const code = (error as NodeJS.ErrnoException).code;
  if (code === 'ERR_ENCODING_INVALID_ENCODED_DATA') return 'this is not UTF-8 text; save it as UTF-8';
  return code ? `cannot be read (${messageOf(error)})` : messageOf(error);
}

/** Streams a file's rows, each a value or a problem. The extension of `name` gives the format. */
export async function* readRows<T>(path: string, name: string, kind: RowKind<T>): AsyncGenerator<Row<T>> {
  const extension = extname(name).toLowerCase();
  const reader = kind.formats.includes(extension) ? readers[extension] : undefined;
  try {
    if (!reader) throw new UnreadableError(`unknown format; the name must end in ${kind.formats.join(', ')}`);
    let empty = true;
    for await (const row of reader(path, kind.columns)) {
      empty = false;
      yield 'problem' in row ? row : readRow(row.line, row.value, kind);
    }
    if (empty) throw new UnreadableError('the file has no rows');
  } catch (error) {
    yield { line: error instanceof UnreadableError ? error.line : undefined, problem: describeFault(error) };
  }
}

function readRow<T>(line: number, value: unknown, kind: RowKind<T>): Row<T> {
  try {
    return { line, value: kind.read(value) };
  } catch (error) {
    return { line, problem: messageOf(error) };
  }
}

/** A number as JSON or a CSV cell gives it. Digit grouping and decimal commas are ambiguous, and so refused. */
export function readNumber(name: string, value: unknown): number {
  if (value === undefined || value === null) throw new Error(`${name} is missing`);
  const number = typeof value === 'string' && /^\s*\+?\d+(\.\d+)?(e[+-]?\d+)?\s*$/i.test(value) ? Number(value) : value;
  if (typeof number === 'number' && Number.isFinite(number) && number >= 0) return number;
  throw new Error(`${name} must be a plain number, 0 or more, not ${JSON.stringify(value).slice(0, 40)}`);
}

const MAX_TOKENS = 10_000_000;

export function readTokens(name: string, value: unknown): number {
  const tokens = readNumber(name, value);
  const grouped = typeof value === 'string' && /\.\d{3}\s*$/.test(value);
  if (Number.isInteger(tokens) && !grouped && tokens >= 1 && tokens <= MAX_TOKENS) return tokens;
  throw new Error(`${name} must be a whole number of tokens from 1 to ${MAX_TOKENS}, not ${value}`);
}
