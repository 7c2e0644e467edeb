import { allFinished } from '../base/concurrency.ts';
import { groupBy } from '../base/collections.ts';
import { counted } from '../base/counted.ts';
import { addCounters } from '../protocol/counters.ts';
import { isFilled } from '../results/values.ts';
import type { Stats } from '../spider/context.ts';
import type { Item } from '../spider/item.ts';
import type { Census } from './census.ts';
import type { Run } from './run.ts';

/** Counts `items/<table>` and `filled/<table>.<field>` in one write, so that a repeated batch keeps them in step. */
export async function countCoverage({ spider, ports, crawl }: Run, items: readonly Item[]): Promise<void> {
  const byTable = groupBy(items, ({ table }) => table);
  await allFinished(
    spider.items.map(async ({ table, schema }) => {
      const rows = byTable.get(table)?.map(({ data }) => data as Record<string, unknown>);
      if (!rows) return;
      const counts = { [`items/${table}`]: rows.length };
      for (const field of Object.keys(schema.shape)) {
        counts[`filled/${table}.${field}`] = rows.filter((row) => isFilled(row[field])).length;
      }
      await addCounters(ports.ledger, crawl.id, `coverage-${table}`, counts);
    }),
  );
}

/** Rounded down, so that a miss never reads as if it had met its mark. */
function percent(share: number): string {
  return `${Math.floor(share * 1000 + 1e-9) / 10}%`;
}

function* missedChecks({ spider, crawl }: Run, { stats, found }: Census, counters: Stats): Generator<string> {
  const { minItems = 0, maxErrors = Infinity, minCoverage = {} } = spider.checks ?? {};
  // A retry takes up only what another crawl left, which may be nothing.
  const isWhole = !crawl.retryOf;
  const least = typeof minItems === 'number' ? [[undefined, minItems] as const] : Object.entries(minItems);
  for (const [table, wanted = 0] of isWhole ? least : []) {
    const count = table === undefined ? stats.items + stats.items_unchanged : (found.get(table) ?? 0);
    if (count < wanted)
      yield `It found ${counted(count, 'item')}${table ? ` for ${table}` : ''}, and minItems is ${wanted}.`;
  }
  if (stats.errors + stats.items_invalid > maxErrors) {
    yield `It had ${counted(stats.errors, 'error')} and ${counted(stats.items_invalid, 'invalid item')}, and maxErrors is ${maxErrors}.`;
  }
  for (const [field, wanted = 0] of Object.entries(minCoverage)) {
    const table = field.slice(0, field.indexOf('.'));
    const stored = counters[`items/${table}`];
    if (!stored && (found.has(table) || !isWhole)) continue;
    const share = stored ? (counters[`filled/${field}`] ?? 0) / stored : 0;
    if (share >= wanted) continue;
    const fact = stored ? `${field} is filled in ${percent(share)} of items` : `It found no items for ${table}`;
    yield `${fact}, and minCoverage asks for ${field} in ${percent(wanted)}.`;
  }
}

/** Why a finished crawl counts as failed. */
export function problemsOf(run: Run, census: Census, counters: Stats): string[] {
  const { stats, pages, found, startErrors } = census;
  const problems = Array.from(startErrors, (error) => `Not all requests could be made. ${error}`).sort();
  if (pages === 0 && (stats.scheduled > 0 || !run.crawl.retryOf)) problems.push('No page was fetched and parsed.');
  if (stats.items_invalid > 0 && found.size === 0) problems.push('Every item was invalid. See invalid_items.');
  if (run.crawl.stopping === 'closespider_errorcount') problems.push('It reached CLOSESPIDER_ERRORCOUNT.');
  return [...problems, ...missedChecks(run, census, counters)];
}
