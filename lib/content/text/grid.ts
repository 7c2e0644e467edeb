import type { Node, Tree } from '../dom/tree.ts';
import { isLineNumbers } from './code.ts';
import { firstBelow, type Skip, walk } from './walk.ts';

/** A row of a table. A cell that spans is at each place that it covers, and a place that nothing covers is empty. */
export interface GridRow {
  readonly cells: (Node | undefined)[];
  readonly isHeader: boolean;
}

/** The `order` of the cell at each place of a row. */
type Places = (number | undefined)[];

export interface WrittenRow {
  /** The `order` of each cell, as a table may have too many to keep an object for each. */
  cells: number[];
  hasSpan: boolean;
  readonly group: Node | undefined;
}

/** HTML's own limits. */
const [MAX_COLSPAN, MAX_ROWSPAN] = [1000, 65_534];
/** Spans may cover this many places for each cell written. Past that they are ignored, or a few bytes could fill the memory. */
const PLACES_A_CELL = 50;
const SAMPLE_ROWS = 1000;

/** The rows as they are written, without those of tables within cells. */
function writtenRows(table: Node, skip: Skip, most = Infinity): WrittenRow[] {
  const rows: WrittenRow[] = [];
  let row: WrittenRow | undefined;
  let group: Node | undefined;
  const isGroup = ({ name }: Node): boolean => name === 'thead' || name === 'tbody' || name === 'tfoot';
  walk(table, skip, {
    open(element) {
      const { name } = element;
      if (rows.length > most) return false;
      if (isGroup(element)) group = element;
      if (name === 'tr' || isGroup(element)) row = undefined;
      const isCell = name === 'td' || name === 'th';
      if (!row && (isCell || name === 'tr')) rows.push((row = { cells: [], hasSpan: false, group }));
      if (isCell) {
        row!.cells.push(element.order);
        row!.hasSpan ||= (element.attributes.colspan ?? element.attributes.rowspan) !== undefined;
      }
      return !isCell && (name !== 'table' || element === table);
    },
    close(element) {
      // A list that grew by pushing has room to spare.
      if (element.name === 'tr' && row) row.cells = row.cells.slice();
      if (element.name === 'tr') row = undefined;
      if (element === group) group = row = undefined;
    },
    text() {},
  });
  const isFooter = (each: WrittenRow): boolean => each.group?.name === 'tfoot';
  return [...rows.filter((each) => !isFooter(each)), ...rows.filter(isFooter)];
}

function spanOf(text: string | undefined, most: number): number {
  const span = Number.parseInt(text ?? '', 10);
  return span >= 0 ? Math.min(span, most) : 1;
}

/** Undefined if the rows are to stay as they are written. */
function spread(tree: Tree, rows: readonly WrittenRow[]): Places[] | undefined {
  if (!rows.some(({ hasSpan }) => hasSpan)) return undefined;
  let placesLeft = MAX_COLSPAN + PLACES_A_CELL * rows.reduce((sum, { cells }) => sum + cells.length, 0);
  const grid = rows.map((): Places => []);
  for (const [top, { cells, group }] of rows.entries()) {
    let left = 0;
    for (const cell of cells) {
      const { colspan, rowspan } = tree.table.tag(cell).attributes;
      while (grid[top]![left]) left++;
      const right = left + (spanOf(colspan, MAX_COLSPAN) || 1);
      const bottom = Math.min(rows.length, top + (spanOf(rowspan, MAX_ROWSPAN) || MAX_ROWSPAN));
      for (let y = top; y < bottom && rows[y]!.group === group; y++) {
        const places = grid[y]!;
        if ((placesLeft -= right - Math.min(left, places.length)) < 0) return undefined;
        while (places.length < left) places.push(undefined);
        for (let x = left; x < right; x++) places[x] ??= cell;
      }
      left = right;
    }
  }
  return grid;
}

/** A table's rows with their spans filled in. The header is its `thead`, or else the rows of `th` at its top. */
export function placesOf({ tree }: Node, rows: readonly WrittenRow[]): { places: Places; isHeader: boolean }[] {
  const grid = spread(tree, rows) ?? rows.map(({ cells }) => cells);
  const hasHead = rows[0]?.group?.name === 'thead';
  let isHeader = true;
  const placed = rows.map(({ cells, group }, at) => {
    if (grid[at]!.length === 0) return undefined;
    // The corner above a column of row headings is often an empty `td`.
    const isHeadings = (): boolean =>
      cells.some((cell) => tree.nameAt(cell) === 'th') &&
      cells.every((cell, x) => tree.nameAt(cell) === 'th' || (x === 0 && tree.node(cell).text.trim() === ''));
    isHeader &&= hasHead ? group?.name === 'thead' : isHeadings();
    return { places: grid[at]!, isHeader };
  });
  return placed.filter((row) => row !== undefined);
}

/** The same with the cells themselves. */
export function gridOf(table: Node, skip: Skip): GridRow[] {
  return placesOf(table, writtenRows(table, skip)).map(({ places, isHeader }) => ({
    cells: places.map((order) => (order === undefined ? undefined : table.tree.node(order))),
    isHeader,
  }));
}

/** Whether a table only places things on the page, so that its cells are better read as blocks. */
function isLayout(table: Node, rows: readonly WrittenRow[]): boolean {
  const { tree } = table;
  const hasNumbers = ({ cells }: WrittenRow): boolean => cells.length > 0 && isLineNumbers(tree.passing(cells[0]!));
  // A listing may have its title in a heading above its line numbers.
  if (rows.length <= 2 && rows.some(hasNumbers)) return true;
  if (rows.some(({ cells, group }) => group?.name === 'thead' || cells.some((cell) => tree.nameAt(cell) === 'th')))
    return false;
  const [first, second] = rows.filter(({ cells }) => cells.length > 0);
  if (!first || hasNumbers(first)) return true;
  if (!second && (first.cells.length === 1 || tree.passing(first.cells[0]!).attributes.class === 'icon')) return true;
  return ['table', 'h1', 'h2', 'h3', 'pre', 'blockquote', 'form'].some((name) => firstBelow(table, name));
}

/** The rows of a table, unless it is there for the layout. */
export function dataRows(table: Node, skip: Skip): WrittenRow[] | undefined {
  if (/^(?:presentation|none)$/.test(table.attributes.role ?? '')) return undefined;
  // Its first rows say enough.
  const rows = writtenRows(table, skip, SAMPLE_ROWS);
  if (isLayout(table, rows)) return undefined;
  return rows.length > SAMPLE_ROWS ? writtenRows(table, skip) : rows;
}
