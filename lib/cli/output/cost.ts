import { type Cost, formatDollars, PRICE_BASIS } from '../../results/tables/cost.ts';
import { formatTable } from './table.ts';

/** A line for each thing that is billed, and the sum. */
export function costText({ dollars, lines }: Cost): string {
  const rows = lines.map((line) => [line.service, Math.ceil(line.used), line.unit, formatDollars(line.dollars)]);
  return `${formatTable(rows)}\nEstimated cost: ${formatDollars(dollars)} (${PRICE_BASIS})`;
}
