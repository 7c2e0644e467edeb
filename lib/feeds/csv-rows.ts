import type { CsvError, Info } from 'csv-parse/sync';
import { groupBy } from '../base/collections.ts';
import { spelling } from '../settings/spelling.ts';
import { RequestError } from '../spider/failure.ts';

/** How a CSV file is written. */
export interface CsvFormat<Header extends string = string> {
  /** Defaults to whichever of comma, semicolon, tab and bar divides the first rows evenly. */
  readonly delimiter?: string;
  /** Defaults to `"`. */
  readonly quotechar?: string;
  /**
   * The columns that you need. If the file has a header row, they are found in it, in any order and letter case.
   * If it has none, they name its columns in order. Defaults to the names in the header row.
   */
  readonly headers?: readonly Header[];
}

const DELIMITERS = [',', ';', '\t', '|'];
/** The delimiter and the header are looked for in this many rows. */
const SAMPLE_ROWS = 50;
const SAMPLE_LINES = 1000;
const SAMPLE_LENGTH = 1024 * 1024;

interface Line {
  readonly cells: readonly string[];
  readonly number: number;
}

const bad = (message: string): RequestError => new RequestError('bad CSV', message);
const isFilled = (cell: string | undefined): boolean => cell !== undefined && cell.trim() !== '';
const shown = (cells: readonly string[]): string => JSON.stringify(cells).slice(0, 150);

/**
 * The rows that are not blank, up to the first that cannot be read, and what was wrong with that one.
 * With no `width`, only a sample of them.
 */
async function split(
  text: string,
  delimiter: string,
  quote: string,
  width?: number,
): Promise<{ lines: Line[]; error?: CsvError }> {
  const { parse } = await import('csv-parse/sync');
  const lines: Line[] = [];
  // csv-parse builds an error for each row that is not as wide as the first, and under a title that is every row.
  const firstLine = `${quote}${quote}${delimiter.repeat((width ?? 1) - 1)}\r\n`;
  try {
    parse(firstLine + (width ? text : text.slice(0, SAMPLE_LENGTH)), {
      to_line: width ? undefined : SAMPLE_LINES,
      delimiter,
      quote,
      escape: quote,
      record_delimiter: ['\r\n', '\n', '\r'],
      relax_column_count: true,
      relax_quotes: true,
      skip_empty_lines: true,
      ltrim: delimiter.trim() !== '',
      on_record(cells: string[], info: Info) {
        if (cells.some(isFilled)) lines.push({ cells, number: info.lines - 1 });
        return null;
      },
    });
    return { lines };
  } catch (error) {
    return { lines, error: error as CsvError };
  }
}

/** The rows of the commonest width, or of the greater of two as common. Titles and footers are narrower. */
function evenRows(sample: readonly Line[]): Line[] {
  const groups = [...groupBy(sample, ({ cells }) => String(cells.length)).values()];
  return groups.sort((a, b) => b.length - a.length || b[0]!.cells.length - a[0]!.cells.length)[0] ?? [];
}

async function findDelimiter(text: string, quote: string): Promise<string> {
  let best = { delimiter: ',', rows: 0, width: 0 };
  for (const delimiter of DELIMITERS) {
    if (!text.includes(delimiter)) continue;
    const sample = (await split(text, delimiter, quote)).lines.slice(0, SAMPLE_ROWS);
    const even = evenRows(sample.filter(({ cells }) => cells.length > 1));
    const [rows, width] = [even.length, even[0]?.cells.length ?? 0];
    if (rows > best.rows || (rows === best.rows && width > best.width)) best = { delimiter, rows, width };
  }
  return best.delimiter;
}

interface Layout {
  /** The last line above the data. */
  readonly top: number;
  readonly width: number;
  /** Each name with the place of its cell. */
  readonly columns: readonly (readonly [string, number])[];
}

/** The first row of the table. A spreadsheet pads a title to the table's width, but leaves most of it empty. */
function firstTableRow(sample: readonly Line[]): Line {
  const filledIn = ({ cells }: Line): number => cells.filter(isFilled).length;
  const wide = sample.filter(({ cells }) => cells.length > 1);
  const even = evenRows(wide.length > 0 ? wide : sample);
  const most = Math.max(...even.map(filledIn));
  return sample.find((line) => filledIn(line) > most / 2)!;
}

function layoutFromFile(sample: readonly Line[]): Layout {
  const header = firstTableRow(sample);
  const names = header.cells.map((cell) => cell.trim());
  const below = sample.filter(({ number }) => number > header.number);
  // The first column is often an index with no name.
  const unnamed = names.findIndex((name, at) => at > 0 && !name && below.some(({ cells }) => isFilled(cells[at])));
  if (unnamed > 0) {
    throw bad(
      `Line ${header.number}, ${shown(names)}, may be a title or the header, as column ${unnamed + 1} has no name in it. Give "headers".`,
    );
  }
  const columns = names.map((name, at) => [name, at] as const).filter(([name]) => name);
  for (const [name, same] of groupBy(columns, ([name]) => name)) {
    if (same.length > 1) throw bad(`Line ${header.number} names two columns "${name}". Give "headers".`);
  }
  return { top: header.number, width: names.length, columns };
}

function layoutFromHeaders(sample: readonly Line[], headers: readonly string[]): Layout {
  const placesIn = ({ cells }: Line): number[] => {
    const spellings = cells.map(spelling);
    return headers.map((name) => (cells.includes(name) ? cells.indexOf(name) : spellings.indexOf(spelling(name))));
  };
  const header = sample.find((line) => !placesIn(line).includes(-1));
  if (header) {
    const places = placesIn(header);
    return { top: header.number, width: header.cells.length, columns: headers.map((name, at) => [name, places[at]!]) };
  }
  for (const line of sample) {
    const places = placesIn(line);
    const missing = headers.filter((_, at) => places[at] === -1);
    if (missing.length <= headers.length / 2) {
      throw bad(`The header on line ${line.number}, ${shown(line.cells)}, lacks ${missing.join(', ')}.`);
    }
  }
  const top = sample[0]!.cells.filter(isFilled).length > 1 ? 0 : firstTableRow(sample).number - 1;
  return { top, width: headers.length, columns: headers.map((name, at) => [name, at]) };
}

/** A file's rows by column name. One that does not fit the header spares the others, and throws after the last. */
export async function csvRows<Header extends string>(
  file: string,
  format: CsvFormat<Header>,
): Promise<Iterable<Record<Header, string>>> {
  const { quotechar = '"', headers } = format;
  // Excel's way of naming the delimiter. Its line break stays, so that lines keep their numbers.
  const [hint = '', hinted] = /^"?sep=(.)"?(?=[\r\n])/i.exec(file) ?? [];
  const text = file.slice(hint.length);
  const delimiter = format.delimiter ?? hinted ?? (await findDelimiter(text, quotechar));
  const [usual] = evenRows((await split(text, delimiter, quotechar)).lines);
  const { lines, error } = await split(text, delimiter, quotechar, usual?.cells.length ?? 1);
  return (function* () {
    const sample = lines.slice(0, SAMPLE_ROWS);
    const misfits: Line[] = [];
    const layout =
      sample.length === 0 ? undefined : headers ? layoutFromHeaders(sample, headers) : layoutFromFile(sample);
    const { top = 0, width = 0, columns = [] } = layout ?? {};
    const least = columns.reduce((most, [, at]) => Math.max(most, at + 1), 0);
    for (const line of lines) {
      const { cells, number } = line;
      if (number <= top) continue;
      if (cells.length < least || cells.slice(width).some(isFilled)) misfits.push(line);
      else yield Object.fromEntries(columns.map(([name, at]) => [name, cells[at]!])) as Record<Header, string>;
    }
    if (error) {
      throw bad(
        `The rows after line ${lines.at(-1)?.number ?? 0} could not be read. ${error.message.split(':', 1)[0]}.`,
      );
    }
    if (misfits[0]) {
      const { number, cells } = misfits[0];
      throw bad(
        `Line ${number} has ${cells.length} cells, not ${width}: ${shown(cells)}. Rows left out: ${misfits.length} of ${lines.length}.`,
      );
    }
  })();
}
