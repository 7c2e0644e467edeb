import { isFilled, type Line } from './csv-lines.ts';

// Spreadsheets have rows that are about the data: units under the header, and totals at the end.

const NUMBER = /^[^\p{L}\d]*\d[\d.,\s']*[^\p{L}\d]*$/u;
const TOTAL =
  /^(?:(?:grand )?tota(?:ls?|le|al)|sum(?:me|a)?|gesamt(?:summe)?|итого|всего|[合总總総][计計]|합계)\s*[:：]?$/i;

/** A cell's number, with a decimal point or comma; NaN if it is not one. */
function numberIn(cell = ''): number {
  if (!NUMBER.test(cell)) return NaN;
  const digits = cell.replace(/[^\d.,-]/g, '');
  return Number(/,\d\d?$/.test(digits) ? digits.replaceAll('.', '').replace(',', '.') : digits.replaceAll(',', ''));
}

/** Whether all that a row has is words or signs in columns of numbers. */
export function isUnitsRow({ cells }: Line, below: readonly Line[]): boolean {
  return cells.every((cell, at) => {
    if (!isFilled(cell)) return true;
    const column = below.map((line) => line.cells[at]!).filter(isFilled);
    return !/^\W*\d/.test(cell) && column.length > 0 && column.every((value) => NUMBER.test(value));
  });
}

export function isLabelledTotal({ cells }: Line): boolean {
  return TOTAL.test(cells.find(isFilled)!.trim());
}

/** The sums of the columns that begin with a number. */
export class ColumnSums {
  #columns: { at: number; sum: number }[] | undefined;

  add({ cells }: Line): void {
    this.#columns ??= cells.flatMap((cell, at) => (!isFilled(cell) || NUMBER.test(cell) ? [{ at, sum: 0 }] : []));
    for (const column of this.#columns) column.sum += numberIn(cells[column.at]) || 0;
  }

  /** Whether the row has one of the sums. A company or a country may be called Total too. */
  areIn({ cells }: Line): boolean {
    return this.#columns?.some(({ at, sum }) => sum !== 0 && Math.abs(numberIn(cells[at]) - sum) < 0.01) ?? false;
  }
}
