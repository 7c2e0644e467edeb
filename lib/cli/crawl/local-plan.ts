import { UsageError } from '../../base/errors.ts';
import { systemClock } from '../../ports/clock.ts';
import type { Ledger } from '../../ports/ledger.ts';
import type { Output } from '../../results/export/output.ts';
import { tablesOf } from '../../results/tables/tables.ts';
import type { LocalCrawl } from '../../runtime/local/crawl.ts';
import { listFrom, parseArgs } from '../../spider/args.ts';
import { newCrawlId } from '../../stages/seed/seeding.ts';
import { crawlKey, readCrawl } from '../../state/crawls.ts';
import { findCrawl, noCrawlsHere } from '../backend/backend.ts';
import { checkOutputs } from '../backend/results.ts';
import { targetOf } from '../backend/spider-files.ts';
import { checkUrl, resolveTarget, seedInput, type Target } from '../input/target.ts';
import { type CrawlOrder, settingsOf } from './thread-messages.ts';

export interface Plan extends Target {
  /** What names the spider, as `resolveTarget` takes it. */
  readonly typed: string;
  readonly seed: LocalCrawl['seed'];
  readonly outputs: readonly Output[];
  readonly isNew: boolean;
}

function howToStart({ name, args = {}, startUrls, sitemapUrls }: Target['spider']): string {
  if (name === 'site') return 'Give a URL in place of its name';
  const flags = Object.keys(args).map((arg) => `-a ${arg}=…`);
  return flags.length > 0 && [startUrls, sitemapUrls].some((urls) => typeof urls === 'function')
    ? `Its start URLs come from its arguments: give ${flags.join(' or ')}`
    : 'Give it startUrls, sitemapUrls or startRequests';
}

function checkStart({ spider, url }: Target, { args = {} }: Plan['seed']): void {
  const parsed = parseArgs(spider, args);
  if (url !== undefined || spider.startRequests) return;
  const urls = [...listFrom(spider.startUrls, parsed), ...listFrom(spider.sitemapUrls, parsed)];
  if (urls.length === 0) {
    throw new UsageError(`Spider ${spider.name} has nowhere to start. ${howToStart(spider)}, or use "dragline seed".`);
  }
  // One bad URL among several fails alone, in the crawl.
  if (urls.length === 1) checkUrl(urls[0]!);
}

/** Finds every mistake that can be found without writing anything. There is no ledger before the first crawl. */
export async function planCrawl(order: CrawlOrder, ledger: Ledger | undefined): Promise<Plan> {
  const { crawl: id, retry, reparse, replay } = order;
  const named = id === undefined ? undefined : crawlKey(id).sort;
  const existing = named && ledger ? await readCrawl(ledger, named) : undefined;
  let typed = order.target;
  if (typed === undefined) {
    if (!ledger) throw noCrawlsHere();
    typed = await targetOf(ledger, await findCrawl({ ports: { ledger } }, retry ?? reparse ?? named));
  }
  const target = await resolveTarget(typed);
  const spider = target.spider.name;
  if (existing && existing.spider !== spider)
    throw new UsageError(
      `Crawl ${existing.id} belongs to spider ${existing.spider}, not ${spider}. Use another crawl id.`,
    );
  const crawl = named ?? newCrawlId(systemClock, spider);
  const start = order.urls ? { urls: order.urls.map(checkUrl) } : { url: target.url };
  const seed = { spider, ...start, crawl, retry, ...seedInput(order.args, settingsOf(order, crawl)) };
  if (!existing && (retry ?? reparse ?? replay) === undefined) checkStart(target, seed);
  // An existing crawl is exported with the columns that it stored, which the spider may since have changed.
  const { list, products } = spider === 'site' ? (seed.args ?? {}) : {};
  const hasMode = Boolean(list || products || (seed.settings?.content ?? target.project.settings?.content) === true);
  const tables =
    existing || hasMode ? undefined : tablesOf([target.spider]).filter(({ spiders }) => spiders.length > 0);
  const outputs = order.outputs ? await checkOutputs(order.outputs, { crawl }, tables) : [];
  return { ...target, typed, seed, outputs, isNew: !existing };
}
