import { counted } from '../../base/counted.ts';
import type { Stats } from '../../model/crawl.ts';
import type { BatchContext } from '../../worker/context.ts';
import { foundIn, type RowTotals } from './totals.ts';

/** Rounded down, so that a miss never reads as if it had met its mark. */
function percent(share: number): string {
  return `${Math.floor(share * 1000 + 1e-9) / 10}%`;
}

function* missedChecks({ spider, crawl }: BatchContext, totals: RowTotals, counters: Stats): Generator<string> {
  const { stats } = totals;
  const { minItems = 0, maxErrors = Infinity, minCoverage = {} } = spider.checks ?? {};
  // A retry takes up only what another crawl left, which may be nothing.
  const isWhole = !crawl.retryOf;
  const least = typeof minItems === 'number' ? [[undefined, minItems] as const] : Object.entries(minItems);
  for (const [table, wanted = 0] of isWhole ? least : []) {
    const count = table === undefined ? stats.items + stats.items_unchanged : foundIn(totals, table);
    if (count < wanted)
      yield `It found ${counted(count, 'item')}${table ? ` for ${table}` : ''}, and minItems is ${wanted}.`;
  }
  if (stats.errors + stats.items_invalid > maxErrors) {
    yield `It had ${counted(stats.errors, 'error')} and ${counted(stats.items_invalid, 'invalid item')}, and maxErrors is ${maxErrors}.`;
  }
  for (const [field, wanted = 0] of Object.entries(minCoverage)) {
    const table = field.slice(0, field.indexOf('.'));
    const stored = counters[`items/${table}`];
    if (!stored && (foundIn(totals, table) > 0 || !isWhole)) continue;
    const share = stored ? (counters[`filled/${field}`] ?? 0) / stored : 0;
    if (share >= wanted) continue;
    const fact = stored ? `${field} is filled in ${percent(share)} of items` : `It found no items for ${table}`;
    yield `${fact}, and minCoverage asks for ${field} in ${percent(wanted)}.`;
  }
}

/** Why a finished crawl counts as failed. */
export function problemsOf(batch: BatchContext, totals: RowTotals, counters: Stats): string[] {
  const { stats, pages, found, startErrors } = totals;
  const problems = Array.from(startErrors, (error) => `Not all requests could be made. ${error}`).sort();
  if (pages === 0 && (stats.scheduled > 0 || !batch.crawl.retryOf)) problems.push('No page was fetched and parsed.');
  if (stats.items_invalid > 0 && Object.keys(found).length === 0)
    problems.push('Every item was invalid. See invalid_items.');
  if (batch.crawl.stopping === 'closespider_errorcount') problems.push('It reached CLOSESPIDER_ERRORCOUNT.');
  return [...problems, ...missedChecks(batch, totals, counters)];
}
