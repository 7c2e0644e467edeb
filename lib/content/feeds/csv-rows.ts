import { ColumnSums, isLabelledTotal, isUnitsRow } from './csv-annotations.ts';
import { evenRows, layoutFromFile, layoutFromHeaders, likelyDelimiters } from './csv-layout.ts';
import { badCsv, csvLines, isFilled, type Line, SAMPLE_LENGTH, sampleOf, shown } from './csv-lines.ts';
import { skipping, startOf } from './pieces.ts';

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

/** A file's rows by column name. One that does not fit the header spares the others, and throws after the last. */
export async function* csvRows<Header extends string>(
  file: Iterable<string>,
  format: CsvFormat<Header>,
  warn: (message: string) => void,
): AsyncGenerator<Record<Header, string>> {
  const { quotechar = '"', headers } = format;
  // Excel's way of naming the delimiter. Its line break stays, so that lines keep their numbers.
  const [hint = '', hinted] = /^"?sep=(.)"?(?=[\r\n])/i.exec(startOf(file, 10)) ?? [];
  const text = skipping(file, hint.length);
  const start = startOf(text, SAMPLE_LENGTH);
  const delimiter = format.delimiter ?? hinted ?? likelyDelimiters(start, quotechar)[0] ?? ',';
  const sample = sampleOf(start, delimiter, quotechar);
  const layout =
    sample.length === 0 ? undefined : headers ? layoutFromHeaders(sample, headers) : layoutFromFile(sample);
  const { top = 0, width = 0, columns = [] } = layout ?? {};
  const least = columns.reduce((most, [, at]) => Math.max(most, at + 1), 0);
  const [first, ...below] = sample.filter(({ number }) => number > top);
  const units = first && top > 0 && isUnitsRow(first, below) ? first.number : undefined;
  const sums = new ColumnSums();
  let misfit: Line | undefined;
  let last: Line | undefined;
  let [total, leftOut] = [0, 0];
  for await (const lines of csvLines(text, delimiter, quotechar, evenRows(sample)[0]?.cells.length)) {
    total += lines.length;
    for (const line of lines) {
      const { cells, number } = line;
      if (number <= top) continue;
      const kind = number === units ? 'units' : isLabelledTotal(line) && sums.areIn(line) ? 'totals' : undefined;
      if (kind) warn(`has ${kind} on line ${number}, ${shown(cells)}, which is left out.`);
      else if (cells.length < least || cells.slice(width).some(isFilled))
        [misfit, leftOut] = [misfit ?? line, leftOut + 1];
      else {
        sums.add(line);
        last = line;
        yield Object.fromEntries(columns.map(([name, at]) => [name, cells[at]!])) as Record<Header, string>;
      }
    }
  }
  if (last && isLabelledTotal(last))
    warn(`may have totals on line ${last.number}, ${shown(last.cells)}. They do not add up, so it was read as a row.`);
  if (!misfit) return;
  const { number, cells } = misfit;
  throw badCsv(
    `Line ${number} has ${cells.length} cells, not ${width}: ${shown(cells)}. Rows left out: ${leftOut} of ${total}.`,
  );
}
