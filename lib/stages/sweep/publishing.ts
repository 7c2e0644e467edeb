import { channel } from 'node:diagnostics_channel';
import type { Crawl, Plan } from '../../model/crawl.ts';
import { itemTypes } from '../../model/document.ts';
import { publish } from '../../results/edition/publish.ts';
import { scopeOf, withRetried } from '../../results/edition/scope.ts';
import { removeUnsettled } from '../../results/files/unsettled.ts';
import { bookCompaction } from '../../state/compactions.ts';
import { applyNotes } from '../../state/incremental.ts';
import { isOutOfTime } from '../../state/scan.ts';
import type { BatchContext } from '../../worker/context.ts';

/** The benchmark times publishing by it. */
const probe = channel('dragline:publishing');

async function planOf(batch: BatchContext): Promise<Plan> {
  const { ports, worker, crawl, spider, settings } = batch;
  const { maxShrink, maxEmpty, maxSharedKeys } = spider.checks ?? {};
  return {
    ...scopeOf((await withRetried(ports.ledger, crawl))[0]!, settings.depthLimit),
    tables: itemTypes(batch).map(({ table, key = [], schema }) => ({
      table,
      key: key.map((name) => name.toLowerCase()),
      fields: Object.keys(schema.shape),
    })),
    guards: { maxShrink, maxEmpty, maxSharedKeys },

    depthLimit: settings.depthLimit,
    isSelective: spider.sitemapFilter !== undefined || !settings.crawlspiderFollowLinks,
    // A replay tells of the site as it once was.
    isOff: !settings.trackChanges || settings.replay !== undefined,
    isOnStack: worker.privateHosts !== 'seeded',
  };
}

/** Publishes a finished crawl if it has succeeded, and books its compaction. Gives the crawl, or undefined if there was no time. */
export async function conclude(batch: BatchContext): Promise<Crawl | undefined> {
  const { worker, ports, crawl, settings } = batch;
  const { since, until } = crawl.sweeping ?? {};
  const editor = {
    ports,
    leaseMs: worker.graceMs,
    sortBytes: worker.sortBytes,
    isShaky: since !== undefined && since < until! - worker.graceMs,
    isOutOfTime: () => isOutOfTime(ports),
  };
  if (crawl.changes === undefined && !(await removeUnsettled(ports, crawl.id))) return undefined;
  probe.publish('start');
  const concluded = await publish(editor, crawl, crawl.plan ?? (await planOf(batch)));
  if (!concluded) return undefined;
  probe.publish('end');
  // Memory only spares work, so it may follow the edition: a page that it wrongly calls unchanged names its true rows.
  if (concluded.finish!.problems.length === 0 && !(await applyNotes(ports, concluded))) return undefined;
  if (settings.compactResults) await bookCompaction(ports.ledger, { crawl, step: 'copy', dueAt: crawl.finish!.at });
  return concluded;
}
