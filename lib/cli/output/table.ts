import { formatCount } from '../../base/counted.ts';
import { oneLine } from './terminal.ts';

/** Aligned columns, a line a row. A column that holds a number is aligned to the right. */
export function formatTable(rows: readonly (readonly (string | number)[])[]): string {
  const cells = rows.map((row) => row.map((cell) => (typeof cell === 'number' ? formatCount(cell) : oneLine(cell))));
  const columns = (cells[0] ?? []).map((_, column) => ({
    width: cells.reduce((most, row) => Math.max(most, row[column]!.length), 0),
    isNumeric: rows.some((row) => typeof row[column] === 'number'),
  }));
  const line = (row: string[]): string =>
    columns
      .map(({ width, isNumeric }, at) => (isNumeric ? row[at]!.padStart(width) : row[at]!.padEnd(width)))
      .join('  ');
  return cells.map((row) => line(row).trimEnd()).join('\n');
}
