import { type Info, type Options, parse } from 'csv-parse/sync';
import { RequestError } from '../../model/request/errors.ts';

/** A row that is not blank, and the line on which it ends. */
export interface Line {
  readonly cells: readonly string[];
  readonly number: number;
}

const SAMPLE_ROWS = 50;
export const SAMPLE_LENGTH = 1024 * 1024;

export const badCsv = (message: string): RequestError => new RequestError('bad CSV', message);
export const isFilled = (cell: string | undefined): boolean => cell !== undefined && cell.trim() !== '';
export const shown = (cells: readonly string[]): string => JSON.stringify(cells).slice(0, 150);

/** Whether any cell may end in a space. */
function isPadded(text: Iterable<string>, delimiter: string): boolean {
  let seam = '';
  for (const piece of text) {
    const joined = seam + piece;
    if ([delimiter, '\n', '\r'].some((end) => joined.includes(` ${end}`))) return true;
    seam = joined.slice(-delimiter.length);
  }
  return seam.endsWith(' ');
}

/** How every CSV is read. Rows that are not blank are added to `lines`, numbered as if the text began `skipped` lines later. */
function optionsFor(text: Iterable<string>, delimiter: string, quote: string, lines: Line[], skipped = 0): Options {
  return {
    delimiter,
    quote,
    escape: quote,
    record_delimiter: ['\r\n', '\n', '\r'],
    relax_column_count: true,
    relax_quotes: true,
    skip_empty_lines: true,
    ltrim: delimiter.trim() !== '',
    // `rtrim` would refuse a cell such as `"12" nails`, and this is slow enough to be kept for files that need it.
    cast: isPadded(text, delimiter) && ((cell, { quoting }) => (quoting ? cell : cell.trim())),
    on_record(cells: string[], info: Info) {
      if (cells.some(isFilled)) lines.push({ cells, number: info.lines - skipped });
      return null;
    },
  };
}

/** The first rows, in which the delimiter and the header are looked for. */
export function sampleOf(text: string, delimiter: string, quote: string): Line[] {
  const [start, lines] = [text.slice(0, SAMPLE_LENGTH), [] as Line[]];
  const options = optionsFor([start], delimiter, quote, lines);
  const take: Options['on_record'] = (cells, info) => {
    options.on_record!(cells, info);
    if (lines.length === SAMPLE_ROWS) throw new Error('enough');
    return null;
  };
  try {
    parse(start, { ...options, on_record: take });
  } catch {
    // It has enough, or the delimiter is the wrong one. A fault in the file is met again when it is read.
  }
  return lines;
}

/** A file's rows, some at a time. One that cannot be read throws. It is quickest if most rows are `width` wide. */
export async function* csvLines(
  text: Iterable<string>,
  delimiter: string,
  quote: string,
  width = 1,
): AsyncGenerator<Line[]> {
  const lines: Line[] = [];
  let reached = 0;
  const parser = (await import('csv-parse')).parse(optionsFor(text, delimiter, quote, lines, 1));
  // Each write's callback is given the error too.
  parser.on('error', () => {});
  // csv-parse builds an error for each row that is not as wide as the first, and under a title that is every row.
  parser.write(`${quote}${quote}${delimiter.repeat(width - 1)}\r\n`);
  const pieces = text[Symbol.iterator]();
  for (let isLast = false; !isLast;) {
    const next = pieces.next();
    isLast = next.done === true;
    const error = await new Promise<Error | null | void>((done) =>
      next.done ? parser.end(done) : parser.write(next.value, done),
    );
    reached = lines.at(-1)?.number ?? reached;
    yield lines.splice(0);
    if (error) throw badCsv(`The rows after line ${reached} could not be read. ${error.message.split(':', 1)[0]}.`);
  }
}
