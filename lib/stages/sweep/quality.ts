import { counted } from '../../base/counted.ts';
import type { Crawl, Stats } from '../../model/crawl.ts';
import { resolveSettings } from '../../model/settings/settings.ts';
import { foundBy } from '../../results/edition/publish.ts';
import { type Found, readScope, scopeOf, withRetried } from '../../results/edition/scope.ts';
import type { BatchContext } from '../../worker/context.ts';
import { failureProblems } from './failures.ts';
import { foundIn, type RowTotals } from './totals.ts';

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

const countOf = (found: Found, table?: string): number =>
  table === undefined ? Object.values(found).reduce((sum, count) => sum + count, 0) : foundIn({ found }, table);

/** `crawls` end with the one that has just finished, which is judged together with those that it retries. */
async function* missedChecks(
  { spider, ports, settings }: BatchContext,
  crawls: readonly Crawl[],
): AsyncGenerator<string> {
  const { minItems, minUsualItems, maxErrors = Infinity, minCoverage = {} } = spider.checks ?? {};
  const total = (name: string): number => crawls.reduce((sum, { finish }) => sum + (finish!.stats[name] ?? 0), 0);
  const found = foundBy(crawls);
  const itFound = (table?: string): string =>
    `It found ${counted(countOf(found, table), 'item')}${table ? ` for ${table}` : ''}`;
  for (const [table, wanted = 0] of byTable(minItems))
    if (countOf(found, table) < wanted) yield `${itFound(table)}, and minItems is ${wanted}.`;
  // A retry has tried again all that failed before it.
  const [{ errors = 0 }, invalid] = [crawls.at(-1)!.finish!.stats, total('items_invalid')];
  if (errors + invalid > maxErrors)
    yield `It had ${counted(errors, 'error')} and ${counted(invalid, 'invalid item')}, and maxErrors is ${maxErrors}.`;
  for (const [field, wanted = 0] of Object.entries(minCoverage)) {
    const table = field.slice(0, field.indexOf('.'));
    const stored = total(`items/${table}`);
    if (!stored && countOf(found, table) > 0) continue;
    const share = stored ? total(`filled/${field}`) / stored : 0;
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

/** An item is invalid if its schema refuses it or a pipeline throws on it. One that is dropped has met no fault. */
function mostInvalid(crawls: readonly Crawl[], maxShare: number): string[] {
  const counts = crawls.flatMap(({ finish }) => Object.entries(finish!.stats));
  const total = (names: RegExp): number => counts.reduce((sum, [name, n]) => sum + (names.test(name) ? n : 0), 0);
  const [invalid, found] = [total(/^items_invalid$/), countOf(foundBy(crawls))];
  if (invalid > 0 && found === 0) return ['Every item was invalid. See invalid_items.'];
  const all = invalid + found + total(/^items_dropped\//);
  if (invalid <= maxShare * all) return [];
  return [
    `${invalid} of its ${counted(all, 'item')} were invalid or made a pipeline throw, and MAX_FAILED_SHARE is ${maxShare}. See invalid_items.`,
  ];
}

function stoppedByStack({ worker, crawl, spider, settings }: BatchContext): boolean {
  const chosen = resolveSettings({ closespiderPagecount: 0 }, worker.project.settings, spider.settings, crawl.settings);
  return (
    crawl.stopping === 'closespider_pagecount' && settings.closespiderPagecount > 0 && !chosen.closespiderPagecount
  );
}

/** Why a crawl counts as failed, before its rows are judged. It has its finish, but for the problems. */
export async function problemsOf(batch: BatchContext, { pages, startErrors }: RowTotals): Promise<string[]> {
  const { crawl, ports, settings } = batch;
  const stats: Stats = crawl.finish!.stats;
  const crawls = await withRetried(ports.ledger, crawl);
  const doneBefore = crawls.slice(0, -1).reduce((sum, { finish }) => sum + finish!.stats.done!, 0);
  const problems = [
    ...(await failureProblems(batch, stats, pages + doneBefore)),
    ...Array.from(startErrors, (error) => `Not all requests could be made. ${error}`).sort(),
  ];
  const hadPages = crawls.slice(0, -1).some(({ finish }) => finish!.stats.done || finish!.stats.items_unchanged);
  if (pages === 0 && !hadPages) problems.push('No page was fetched and parsed.');
  problems.push(...mostInvalid(crawls, settings.maxFailedShare));
  if (crawl.stopping === 'closespider_errorcount') problems.push('It reached CLOSESPIDER_ERRORCOUNT.');
  if (stoppedByStack(batch)) {
    problems.push(
      `The stack's cap of ${counted(settings.closespiderPagecount, 'page')} stopped it. Raise the construct's maxPages, or set CLOSESPIDER_PAGECOUNT for this crawl or its spider.`,
    );
  }
  for await (const miss of missedChecks(batch, crawls)) problems.push(miss);
  return problems;
}
