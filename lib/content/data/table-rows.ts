import type { Node } from '../dom/tree.ts';
import { type GridRow, gridOf } from '../text/grid.ts';
import { lineOf } from '../text/plain-text.ts';
import { firstBelow, isHidden } from '../text/walk.ts';

type TextOf = (cell: Node | undefined) => string;

/** Each column's headings from the top down, made distinct. A column with none has its number. */
function columnNames(header: readonly GridRow[], width: number, textOf: TextOf): string[] {
  const uses = new Map<string, number>();
  const names = Array.from({ length: width }, () => new Set<string>());
  for (const { cells } of header) for (const [x, cell] of cells.entries()) names[x]!.add(textOf(cell));
  return names.map((parts, x) => {
    const base = [...parts].filter(Boolean).join(' / ') || String(x + 1);
    let name = base;
    while (uses.has(name)) {
      uses.set(base, uses.get(base)! + 1);
      name = `${base} ${uses.get(base)}`;
    }
    uses.set(name, 1);
    return name;
  });
}

/** The rows of the table that a node is or holds, each an object from the columns' names to the cells' text. */
export function tableRows(node: Node): Record<string, string>[] {
  const table = node.name === 'table' ? node : firstBelow(node, 'table');
  if (!table) return [];
  const texts = new Map<Node, string>();
  const textOf: TextOf = (cell) => (cell ? (texts.get(cell) ?? texts.set(cell, lineOf(cell)).get(cell)!) : '');
  const rows = gridOf(table, isHidden).filter(({ cells }) => cells.some(textOf));
  const width = rows.reduce((widest, { cells }) => Math.max(widest, cells.length), 0);
  // One cell across the top of the table is its title.
  while (width > 1 && rows.length > 1 && new Set(rows[0]!.cells).size === 1) rows.shift();
  const isNamed = ({ cells }: GridRow): boolean => cells.every((cell) => cell?.name === 'th');
  const headsItsRow = ({ cells }: GridRow): boolean => cells[0]?.name === 'th';
  const marked = rows.filter(({ isHeader }) => isHeader).length;
  // With no header marked the first row is one, unless the headings run down the side.
  const headerRows = marked || (rows.every(headsItsRow) && !rows.some(isNamed) ? 0 : 1);
  const header = rows.slice(0, headerRows);
  const names = columnNames(header, width, textOf);
  const headerTexts = new Set(header.map(({ cells }) => cells.map(textOf).join('\t')));
  // Long tables repeat their header.
  const body = rows
    .slice(headerRows)
    .filter((row) => !isNamed(row) || !headerTexts.has(row.cells.map(textOf).join('\t')));
  const places = body.reduce((sum, { cells }) => sum + cells.length, 0);
  // Short rows are filled with '', unless a few very wide ones would make that most of the work.
  const isFilled = width * body.length <= 10 * places + 1000;
  return body.map(({ cells }) =>
    Object.fromEntries((isFilled ? names : cells).map((_, x) => [names[x]!, textOf(cells[x])])),
  );
}
