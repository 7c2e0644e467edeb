// Finds the columns and tables among the rows of a PDF's page, by the empty strips that run down between them.
import { inReadingOrder, isRightToLeft, type Row, rowsOf, runsOf, type Span, WIDE_GAP } from './pdf-rows.ts';

/** A line of text, or a table's rows. */
export type Part = Pick<Span, 'text' | 'size' | 'y'> | { readonly cells: string[][] };

type Band = readonly [left: number, right: number];

/** They keep the work in proportion to the page. */
const [MAX_ROWS, MAX_BANDS, MAX_DEPTH] = [300, 100, 4];
const NO_CELL = /(?:^| )[=≡←](?: |$)|^[∑∏∫⌊⌋(){}[\] ]+$|(?:\. ?){5}/;
const MARKER = /^(?:[^\p{L}\p{N}]|o|[([]?(?:\d{1,3}(?:\.\d+)*|[a-z]|[ivx]+)[.)\]])$/iu;

/** The stretches across the page that hold text, once a row's is added. */
function withRow(bands: readonly Band[], row: Row): Band[] {
  const merged: [number, number][] = [];
  for (const [left, right] of [...bands, ...row.map((span): Band => [span.left, span.right])].sort(
    (a, b) => a[0] - b[0],
  )) {
    const last = merged.at(-1);
    if (last && left - last[1] < 0.6 * WIDE_GAP * row[0]!.size) last[1] = Math.max(last[1], right);
    else merged.push([left, right]);
  }
  return merged;
}

const isIn = ([left, right]: Band, span: Span): boolean => span.left <= right && span.right >= left;
const dropTo = (above: Row, row: Row): number => (above[0]!.y - row[0]!.y) / row[0]!.size;

/** Whether most of its lines are many words long and reach across it. */
function isProse(spans: readonly Span[]): boolean {
  const [band] = withRow([], spans).sort((a, b) => b[1] - b[0] - (a[1] - a[0]));
  const isFull = ({ left, right, size, text }: Span): boolean =>
    right - left > Math.max(10 * size, 0.75 * (band![1] - band![0])) && /(?:\S+ ){3}|[\u3000-\u9fff]{8}/.test(text);
  const full = spans.filter(isFull);
  // The cells of a table each begin afresh, and prose runs on from line to line.
  const runningOn = full.filter(({ text }) => !/^[\p{Lu}\d]/u.test(text));
  return full.length >= 3 && full.length >= 0.45 * spans.length && runningOn.length >= 0.3 * full.length;
}

/** Whether the file draws the one and then the other, but for a heading or a footer. */
function isDrawnApart(rows: readonly Row[], isLeft: (span: Span) => boolean): boolean {
  const drawn = rows.flat().sort((a, b) => a.order - b.order);
  return runsOf(drawn, ([first], span) => isLeft(first!) === isLeft(span)).length <= Math.max(2, rows.length / 8);
}

/** Columns of text that are side by side at this row, with the rows that they take up. */
function columnsAt(
  rows: readonly Row[],
  at: number,
  least: number,
): { start: number; end: number; sides: Span[][] } | undefined {
  for (const [index, next] of rows[at]!.slice(1, 5).entries()) {
    let gap: Band = [rows[at]![index]!.right, next.left];
    const leavesGap = (row: Row | undefined): boolean => {
      if (!row) return false;
      const bands = withRow(
        [
          [-Infinity, gap[0]],
          [gap[1], Infinity],
        ],
        row,
      );
      if (bands.length > 1) gap = [bands.at(-2)![1], bands.at(-1)![0]];
      return bands.length > 1;
    };
    let [start, end] = [at, at + 1];
    while (end - at < MAX_ROWS && leavesGap(rows[end])) end++;
    while (start > least && dropTo(rows[start - 1]!, rows[start]!) < 3 && leavesGap(rows[start - 1])) start--;
    const region = rows.slice(start, end);
    const shared = region.filter((row) => row[0]!.left < gap[1] && row.at(-1)!.left >= gap[1]).length;
    const isLeft = (span: Span): boolean => span.left < gap[1];
    const sides = [region.flat().filter(isLeft), region.flat().filter((span) => !isLeft(span))];
    const prose = sides.filter(isProse).length;
    const isApart = sides.every(({ length }) => length >= 3) && isDrawnApart(region, isLeft);
    if (prose === 2 || (isApart && (prose === 1 || shared < 0.7 * region.length))) return { start, end, sides };
  }
  return undefined;
}

/** Whether a row of text only holds more lines of the cells above it. */
function isWrapped(above: readonly Row[], row: Row, first: Band, isByColumn: boolean): boolean {
  if (dropTo(above.at(-1)!, row) > 1.6) return false;
  // Most programs finish a cell before they begin the next.
  if (!isByColumn && above.some((other) => other.at(-1)!.order > row[0]!.order && other.at(-1)!.left > row[0]!.left))
    return true;
  if (dropTo(above.at(-1)!, row) < 0.8) return true;
  return (
    !isIn(first, row[0]!) &&
    row.every(({ text }) => /\p{L}/u.test(text)) &&
    (row.length === 1 || /^\p{Ll}/u.test(row[0]!.text))
  );
}

function tableAt(rows: readonly Row[], start: number): { end: number; cells: string[][] } | undefined {
  let bands = withRow([], rows[start]!);
  let end = start + 1;
  for (; end < rows.length && end - start < MAX_ROWS && bands.length < MAX_BANDS; end++) {
    const row = rows[end]!;
    const joinsTwo = row.some((span) => bands.filter((band) => isIn(band, span)).length > 1);
    if (joinsTwo || dropTo(rows[end - 1]!, row) > 4 || row[0]!.size > 1.15 * rows[start]![0]!.size) break;
    bands = withRow(bands, row);
  }
  const isByColumn = isDrawnApart(rows.slice(start, end), (span) => isIn(bands[0]!, span));
  const groups = runsOf(rows.slice(start, end), (above, row) => isWrapped(above, row, bands[0]!, isByColumn));
  while (groups.at(-1)?.every((row) => row.length === 1 && isIn(bands[0]!, row[0]!))) end -= groups.pop()!.length;
  const spans = groups.flat(2);
  const full = groups.filter((group) => group.some(({ length }) => length > 1)).length;
  const isList = bands.length === 2 && spans.every((span) => !isIn(bands[0]!, span) || MARKER.test(span.text));
  const isCode = spans.every(({ items }) => items.every(({ isFixedWidth }) => isFixedWidth));
  // Formulas and lists of contents are lined up too.
  const isAligned =
    groups.filter((group) => group.flat().some(({ text }) => NO_CELL.test(text))).length >= groups.length / 3;
  if (
    isAligned ||
    bands.length < 2 ||
    full < (bands.length > 2 ? 2 : 3) ||
    full < groups.length / 2 ||
    isList ||
    isCode
  )
    return undefined;
  const columns: string[][] = [];
  for (const band of bands) {
    const column = groups.map((group) =>
      group
        .flat()
        .flatMap((span) => (isIn(band, span) ? span.text : []))
        .join(' '),
    );
    const last = columns.at(-1);
    // A heading on the left of its column may stand clear of the figures on the right.
    if (last?.[0] && !column[0] && !last.slice(1).some(Boolean)) columns[columns.length - 1] = column.with(0, last[0]);
    else if (column.some(Boolean)) columns.push(column);
  }
  if (isRightToLeft(spans.map(({ text }) => text).join(''))) columns.reverse();
  return { end, cells: groups.map((_, y) => columns.map((column) => column[y]!)) };
}

export function lineOf(row: Row): Pick<Span, 'text' | 'size' | 'y'> {
  const { size, y } = row.reduce((best, span) => (span.text.length > best.text.length ? span : best));
  return { text: inReadingOrder(row.flatMap(({ text }) => [' ', text]).slice(1)), size, y };
}

/** The lines and tables in the order in which they are read. */
export function layOut(rows: readonly Row[], depth = 0): Part[] {
  const parts: Part[] = [];
  // The rows from `taken` on are in no column or table yet.
  for (let [at, taken] = [0, 0]; at <= rows.length;) {
    const isSplit = (rows[at]?.length ?? 0) > 1 && rows[at]!.length < MAX_BANDS;
    const columns = isSplit && depth < MAX_DEPTH ? columnsAt(rows, at, taken) : undefined;
    const table = isSplit && !columns ? tableAt(rows, at) : undefined;
    if (columns || table || at === rows.length)
      for (const row of rows.slice(taken, columns?.start ?? at)) parts.push(lineOf(row));
    if (table) parts.push({ cells: table.cells });
    if (columns) {
      if (
        isRightToLeft(
          columns.sides
            .flat()
            .map(({ text }) => text)
            .join(''),
        )
      )
        columns.sides.reverse();
      for (const side of columns.sides) for (const part of layOut(rowsOf(side), depth + 1)) parts.push(part);
    }
    const end = (columns ?? table)?.end;
    [at, taken] = [end ?? at + 1, end ?? taken];
  }
  return parts;
}
