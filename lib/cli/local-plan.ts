import { UsageError } from '../base/errors.ts';
import type { Output } from '../export/output.ts';
import type { LocalCrawl } from '../local/crawl.ts';
import { systemClock } from '../ports/clock.ts';
import type { Ledger } from '../ports/ledger.ts';
import { crawlKey, readCrawl } from '../protocol/crawls.ts';
import { newCrawlId } from '../protocol/seeding.ts';
import { tablesOf } from '../results/tables.ts';
import { listFrom, parseArgs } from '../spider/args.ts';
import { findCrawl, noCrawlsHere } from './backend.ts';
import { checkOutputs } from './results.ts';
import { targetOf } from './spider-files.ts';
import { checkUrl, resolveTarget, seedInput, type Target } from './target.ts';
import type { CrawlOrder } from './thread-messages.ts';

export interface Plan extends Target {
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
  const { crawl: id, retry } = order;
  const named = id === undefined ? undefined : crawlKey(id).sort;
  const existing = named && ledger ? await readCrawl(ledger, named) : undefined;
  let typed = order.target;
  if (typed === undefined) {
    if (!ledger) throw noCrawlsHere();
    typed = await targetOf(ledger, await findCrawl({ ports: { ledger } }, retry ?? named));
  }
  const target = resolveTarget(typed);
  const spider = target.spider.name;
  if (existing && existing.spider !== spider)
    throw new UsageError(
      `Crawl ${existing.id} belongs to spider ${existing.spider}, not ${spider}. Use another crawl id.`,
    );
  const crawl = named ?? newCrawlId(systemClock, spider);
  const seed = { spider, url: target.url, crawl, retry, ...seedInput(order.args, order.settings) };
  if (!existing && retry === undefined) checkStart(target, seed);
  // An existing crawl is exported with the columns that it stored, which the spider may since have changed.
  const tables = existing ? undefined : tablesOf([target.spider]).filter(({ spiders }) => spiders.length > 0);
  const outputs = order.outputs ? await checkOutputs(order.outputs, { crawl }, tables) : [];
  return { ...target, seed, outputs, isNew: !existing };
}
