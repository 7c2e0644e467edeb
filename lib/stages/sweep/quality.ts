import { counted } from '../../base/counted.ts';
import type { Crawl } from '../../model/crawl.ts';
import { resolveSettings } from '../../model/settings/settings.ts';
import { countOf, foundBy, readScope, scopeOf, withRetried } from '../../results/edition/scope.ts';
import type { BatchContext } from '../../worker/context.ts';
import { failureProblems } from './failures.ts';
import type { RowTotals } from './totals.ts';

/** Rounded down, so that a miss never reads as if it had met its mark. */
function percent(share: number): string {
  return `${Math.floor(share * 1000 + 1e-9) / 10}%`;
}

/** Of an even number, the lower of the middle two. */
function median(counts: readonly number[]): number {
  return counts.toSorted((a, b) => a - b)[(counts.length - 1) >> 1] ?? 0;
}

const byTable = (check: number | Readonly<Record<string, number | undefined>> = {}) =>
  typeof check === 'number' ? [[undefined, check] as const] : Object.entries(check);

const totalOf = (crawls: readonly Crawl[], name: string): number =>
  crawls.reduce((sum, { finish }) => sum + (finish!.stats[name] ?? 0), 0);

/** `crawls` end with the one that has just finished, which is judged together with those that it retries. */
async function* missedChecks(
  { spider, ports, settings }: BatchContext,
  crawls: readonly Crawl[],
): AsyncGenerator<string> {
  const { minItems, minUsualItems, maxErrors = Infinity, minCoverage = {} } = spider.checks ?? {};
  const found = foundBy(crawls);
  const itFound = (table?: string): string =>
    `It found ${counted(countOf(found, table), 'item')}${table ? ` for ${table}` : ''}`;
  for (const [table, wanted = 0] of byTable(minItems))
    if (countOf(found, table) < wanted) yield `${itFound(table)}, and minItems is ${wanted}.`;
  // A retry has tried again all that failed before it.
  const [{ errors = 0 }, invalid] = [crawls.at(-1)!.finish!.stats, totalOf(crawls, 'items_invalid')];
  if (errors + invalid > maxErrors)
    yield `It had ${counted(errors, 'error')} and ${counted(invalid, 'invalid item')}, and maxErrors is ${maxErrors}.`;
  for (const [field, wanted = 0] of Object.entries(minCoverage)) {
    const table = field.slice(0, field.indexOf('.'));
    const stored = totalOf(crawls, `items/${table}`);
    if (!stored && countOf(found, table) > 0) continue;
    const share = stored ? totalOf(crawls, `filled/${field}`) / stored : 0;
    if (share >= wanted) continue;
    const fact = stored ? `${field} is filled in ${percent(share)} of items` : `It found no items for ${table}`;
    yield `${fact}, and minCoverage asks for ${field} in ${percent(wanted)}.`;
  }
  if (minUsualItems === undefined) return;
  const { usual = [] } = await readScope(ports.ledger, spider.name, scopeOf(crawls[0]!, settings.depthLimit).series);
  for (const [table, share = 0] of byTable(minUsualItems)) {
    const count = median(usual.map((each) => countOf(each, table)));
    if (countOf(found, table) + 1e-9 >= share * count) continue;
    yield (
      `${itFound(table)}, and minUsualItems asks for ${Number((share * 100).toFixed(1))}% of the usual ${counted(count, 'item')}. ` +
      `If the site has really shrunk, run: dragline publish ${crawls.at(-1)!.id}`
    );
  }
}

function stoppedByStack({ worker, crawl, spider, settings }: BatchContext): boolean {
  const chosen = resolveSettings({ closespiderPagecount: 0 }, worker.project.settings, spider.settings, crawl.settings);
  return (
    crawl.stopping === 'closespider_pagecount' && settings.closespiderPagecount > 0 && !chosen.closespiderPagecount
  );
}

/** Why a crawl counts as failed, before its rows are judged. It has its finish, but for the problems. */
export async function* problemsOf(batch: BatchContext, { pages, startErrors }: RowTotals): AsyncGenerator<string> {
  const { crawl, ports, settings } = batch;
  const crawls = await withRetried(ports.ledger, crawl);
  const doneBefore = totalOf(crawls.slice(0, -1), 'done');
  yield* await failureProblems(batch, crawl.finish!.stats, pages + doneBefore);
  for (const error of startErrors.toSorted()) yield `Not all requests could be made. ${error}`;
  if (pages + doneBefore + totalOf(crawls.slice(0, -1), 'items_unchanged') === 0)
    yield 'No page was fetched and parsed.';
  // An item is invalid if its schema refuses it or a pipeline throws on it. One that is dropped has met no fault.
  const [invalid, found] = [totalOf(crawls, 'items_invalid'), countOf(foundBy(crawls))];
  const counts = crawls.flatMap(({ finish }) => Object.entries(finish!.stats));
  const all = counts.reduce((sum, [name, n]) => sum + (name.startsWith('items_dropped/') ? n : 0), invalid + found);
  if (invalid > 0 && found === 0) yield 'Every item was invalid. See invalid_items.';
  else if (invalid > settings.maxFailedShare * all)
    yield `${invalid} of its ${counted(all, 'item')} were invalid or made a pipeline throw, and MAX_FAILED_SHARE is ${settings.maxFailedShare}. See invalid_items.`;
  if (crawl.stopping === 'closespider_errorcount') yield 'It reached CLOSESPIDER_ERRORCOUNT.';
  if (stoppedByStack(batch))
    yield `The stack's cap of ${counted(settings.closespiderPagecount, 'page')} stopped it. Raise the construct's maxPages, or set CLOSESPIDER_PAGECOUNT for this crawl or its spider.`;
  yield* missedChecks(batch, crawls);
}
