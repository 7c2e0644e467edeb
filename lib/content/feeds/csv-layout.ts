import { groupBy } from '../../base/collections.ts';
import { spelling } from '../../base/spelling.ts';
import { badCsv, isFilled, type Line, sampleOf, shown } from './csv-lines.ts';

const DELIMITERS = [',', ';', '\t', '|'];

/** The rows of the commonest width, or of the greater of two as common. Titles and footers are narrower. */
export function evenRows(sample: readonly Line[]): Line[] {
  const groups = [...groupBy(sample, ({ cells }) => String(cells.length)).values()];
  return groups.sort((a, b) => b.length - a.length || b[0]!.cells.length - a[0]!.cells.length)[0] ?? [];
}

/** The delimiters that divide the most of the first rows evenly, those that give more columns first. */
export function likelyDelimiters(text: string, quote = '"', among = DELIMITERS): string[] {
  const tried = among
    .filter((delimiter) => text.includes(delimiter))
    .map((delimiter) => {
      const even = evenRows(sampleOf(text, delimiter, quote).filter(({ cells }) => cells.length > 1));
      return { delimiter, rows: even.length, width: even[0]?.cells.length ?? 0 };
    });
  const most = Math.max(1, ...tried.map(({ rows }) => rows));
  return tried
    .filter(({ rows }) => rows === most)
    .sort((a, b) => b.width - a.width)
    .map(({ delimiter }) => delimiter);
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

export function layoutFromFile(sample: readonly Line[]): Layout {
  const header = firstTableRow(sample);
  const names = header.cells.map((cell) => cell.trim());
  const below = sample.filter(({ number }) => number > header.number);
  // The first column is often an index with no name.
  const unnamed = names.findIndex((name, at) => at > 0 && !name && below.some(({ cells }) => isFilled(cells[at])));
  if (unnamed > 0) {
    throw badCsv(
      `Line ${header.number}, ${shown(names)}, may be a title or the header, as column ${unnamed + 1} has no name in it. Give "headers".`,
    );
  }
  const columns = names.map((name, at) => [name, at] as const).filter(([name]) => name);
  for (const [name, same] of groupBy(columns, ([name]) => name)) {
    if (same.length > 1) throw badCsv(`Line ${header.number} names two columns "${name}". Give "headers".`);
  }
  return { top: header.number, width: names.length, columns };
}

export function layoutFromHeaders(sample: readonly Line[], headers: readonly string[]): Layout {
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
      throw badCsv(`The header on line ${line.number}, ${shown(line.cells)}, lacks ${missing.join(', ')}.`);
    }
  }
  const top = sample[0]!.cells.filter(isFilled).length > 1 ? 0 : firstTableRow(sample).number - 1;
  return { top, width: headers.length, columns: headers.map((name, at) => [name, at]) };
}
