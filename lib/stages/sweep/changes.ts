import { counted } from '../../base/counted.ts';
import type { Crawl } from '../../model/crawl.ts';
import { DocumentRow } from '../../model/document.ts';
import { scopeOf } from '../../results/changes/scope.ts';
import { trackChanges } from '../../results/changes/track.ts';
import { bookCompaction } from '../../state/compactions.ts';
import { readRecent } from '../../state/history.ts';
import { isOutOfTime } from '../../state/scan.ts';
import type { BatchContext } from '../../worker/context.ts';
import { batchBytes } from '../../worker/memory.ts';
import { foundIn, type RowTotals } from './totals.ts';

/** Works out a finished crawl's changes and books its compaction. Gives the crawl, or undefined if there was no time. */
export async function concludeResults({
  worker,
  ports,
  crawl,
  spider,
  settings,
  context,
}: BatchContext): Promise<Crawl | undefined> {
  const hasDocuments = crawl.finish!.found?.[DocumentRow.table] !== undefined;
  const keys = Object.fromEntries(
    [...spider.items, ...(hasDocuments ? [DocumentRow] : [])].map(({ table, key = [] }) => [
      table,
      key.map((name) => name.toLowerCase()),
    ]),
  );
  const tracked = await trackChanges(
    {
      ports,
      sortBytes: worker.sortBytes ?? batchBytes(worker) / 2,
      isOutOfTime: () => isOutOfTime(ports),
      warn: (message) => context.log.error(message),
    },
    crawl,
    {
      keys,
      unasked: settings.content ? undefined : DocumentRow.table,
      depthLimit: settings.depthLimit,
      // A replay tells of the site as it once was.
      isOff: !settings.trackChanges || settings.replay !== undefined,
      isSelective: spider.sitemapFilter !== undefined || !settings.crawlspiderFollowLinks,
    },
  );
  if (tracked && settings.compactResults)
    await bookCompaction(ports.ledger, { crawl, step: 'copy', dueAt: crawl.finish!.at });
  return tracked;
}

/** Of an even number, the lower of the middle two. */
function median(counts: readonly number[]): number {
  return counts.toSorted((a, b) => a - b)[(counts.length - 1) >> 1] ?? 0;
}

/** The misses of the check `minUsualItems`. */
export async function belowUsual(
  { ports: { ledger }, crawl, spider, settings }: BatchContext,
  totals: RowTotals,
): Promise<string[]> {
  const { minUsualItems } = spider.checks ?? {};
  if (minUsualItems === undefined || crawl.retryOf) return [];
  const recent = await readRecent(ledger, crawl.spider, await scopeOf(ledger, crawl, settings.depthLimit));
  const shares =
    typeof minUsualItems === 'number' ? [[undefined, minUsualItems] as const] : Object.entries(minUsualItems);
  return shares.flatMap(([table, share = 0]) => {
    const counts = recent.flatMap(({ items, tables: found }) =>
      table === undefined ? items : found ? foundIn({ found }, table) : [],
    );
    const count = table === undefined ? totals.stats.items + totals.stats.items_unchanged : foundIn(totals, table);
    if (count + 1e-9 >= share * median(counts)) return [];
    return (
      `It found ${counted(count, 'item')}${table ? ` for ${table}` : ''}, and minUsualItems asks for ${Number((share * 100).toFixed(1))}% ` +
      `of the usual ${counted(median(counts), 'item')}. If the site has really shrunk, run: dragline forget ${crawl.spider} --usual`
    );
  });
}
