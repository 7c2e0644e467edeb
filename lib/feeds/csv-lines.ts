import type { Info } from 'csv-parse';
import { RequestError } from '../spider/failure.ts';

/** A row that is not blank, and the line on which it ends. */
export interface Line {
  readonly cells: readonly string[];
  readonly number: number;
}

const STEP_LENGTH = 64 * 1024;

export const badCsv = (message: string): RequestError => new RequestError('bad CSV', message);
export const isFilled = (cell: string | undefined): boolean => cell !== undefined && cell.trim() !== '';
export const shown = (cells: readonly string[]): string => JSON.stringify(cells).slice(0, 150);

/** A file's rows, some at a time. One that cannot be read throws. It is quickest if most rows are `width` wide. */
export async function* csvLines(text: string, delimiter: string, quote: string, width = 1): AsyncGenerator<Line[]> {
  const { parse } = await import('csv-parse');
  const lines: Line[] = [];
  let reached = 0;
  const isPadded = text.endsWith(' ') || [delimiter, '\n', '\r'].some((end) => text.includes(` ${end}`));
  const parser = parse({
    delimiter,
    quote,
    escape: quote,
    record_delimiter: ['\r\n', '\n', '\r'],
    relax_column_count: true,
    relax_quotes: true,
    skip_empty_lines: true,
    ltrim: delimiter.trim() !== '',
    // `rtrim` would refuse a cell such as `"12" nails`, and this is slow enough to be kept for files that need it.
    cast: isPadded && ((cell, { quoting }) => (quoting ? cell : cell.trim())),
    on_record(cells: string[], info: Info) {
      if (cells.some(isFilled)) lines.push({ cells, number: (reached = info.lines - 1) });
      return null;
    },
  });
  // Each write's callback is given the error too.
  parser.on('error', () => {});
  // csv-parse builds an error for each row that is not as wide as the first, and under a title that is every row.
  parser.write(`${quote}${quote}${delimiter.repeat(width - 1)}\r\n`);
  for (let start = 0, end = 0; start < text.length; start = end) {
    end = start + STEP_LENGTH + (text.codePointAt(start + STEP_LENGTH - 1)! > 0xffff ? 1 : 0);
    const part = text.slice(start, end);
    const error = await new Promise<Error | null | void>((done) =>
      end < text.length ? parser.write(part, done) : parser.end(part, done),
    );
    yield lines.splice(0);
    if (error) throw badCsv(`The rows after line ${reached} could not be read. ${error.message.split(':', 1)[0]}.`);
  }
}
