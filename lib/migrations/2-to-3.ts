import { gzipSync } from 'node:zlib';
import { slices } from '../base/collections.ts';
import { allFinished } from '../base/concurrency.ts';
import type { Crawl, Finish, Plan } from '../model/crawl.ts';
import type { Editor } from '../results/edition/draft.ts';
import { editionKey } from '../results/edition/parts/edition.ts';
import { headKey, show } from '../results/edition/head.ts';
import { publish } from '../results/edition/publish.ts';
import { scopeKey, scopeOf, withRetried } from '../results/edition/scope.ts';
import { PUBLISHED_PREFIX, publishedKey } from '../results/files/latest.ts';
import { listNames, tablePrefix } from '../results/files/names.ts';
import { listKeys } from '../results/files/reading.ts';
import { saveCrawlRow } from '../results/tables/crawls.ts';
import { listCrawls, readCrawl, updateCrawl } from '../state/crawls.ts';
import { listAll, readEntry } from '../state/entries.ts';
import { workPrefix } from '../state/partitions.ts';
import { isOutOfTime } from '../state/scan.ts';
import type { Worker } from '../worker/worker.ts';
import { type History, readOldLatest, toEdition } from './current-rows.ts';
import type { Step } from './index.ts';

const WRITES_AT_ONCE = 25;
const NO_GUARDS = { maxShrink: 1, maxEmpty: 1, maxSharedKeys: 1 };

/** By spider. The store's own record stands in for a ledger that was lost. */
async function readHistories({ ports: { ledger, store } }: Worker): Promise<Map<string, History>> {
  const stored = await readOldLatest(store);
  const kept = await listAll<History>(ledger, 'histories');
  const all = [...stored.map((latest) => ({ latest, recent: [] })), ...kept.map(({ value }) => value)];
  return new Map(all.map((history) => [history.latest.spider, history]));
}

/** Every crawl's changes counted, a failed one's too. Those that were still being worked out will be worked out again. */
async function* markPublished({ ports: { store } }: Worker, tables: Iterable<string>, crawls: readonly Crawl[]) {
  const undone = new Set(crawls.flatMap(({ id, changes }) => (changes ? [] : id)));
  const marks = new Map<string, string>();
  for (const table of tables)
    for (const { crawl: id, day } of await listNames(store, tablePrefix(table, 'changes')))
      if (!undone.has(id)) marks.set(publishedKey({ id, startedAt: Date.parse(day) }), id);
  for (const { id, startedAt } of crawls) if (!undone.has(id)) marks.set(publishedKey({ id, startedAt }), id);
  for (const key of await listKeys(store, PUBLISHED_PREFIX)) marks.delete(key);
  for (const some of slices([...marks], WRITES_AT_ONCE)) {
    await allFinished(some.map(([key, id]) => store.put(key, Buffer.from(`${JSON.stringify({ crawl_id: id })}\n`))));
    yield '';
  }
}

/**
 * Publishes a crawl of the first release, which had no current rows. One that failed had still moved what is remembered, so
 * later crawls stand on its rows: it is published as if it had been stopped, with its true finish set aside meanwhile.
 */
async function publishEarly(worker: Worker, editor: Editor, crawl: Crawl & { trueFinish?: Finish }): Promise<boolean> {
  const { ports } = worker;
  const { id, settings, trueFinish = crawl.finish! } = crawl;
  const { stats, problems, reason, found = { '': (stats.items ?? 0) + (stats.items_unchanged ?? 0) } } = trueFinish;
  const finish = { ...trueFinish, found, problems: [], reason: problems.length > 0 ? 'stopped' : reason };
  await updateCrawl(ports, id, () => ({ finish, trueFinish }));
  const tables = Object.keys(stats).flatMap((name) => /^items\/([a-z]\w*)$/.exec(name)?.slice(1) ?? []);
  const depthLimit = Number(settings.depthLimit ?? 0);
  const plan: Plan = {
    ...scopeOf((await withRetried(ports.ledger, crawl))[0]!, depthLimit),
    tables: tables.map((table) => ({ table, key: [], fields: [] })),
    guards: NO_GUARDS,
    depthLimit,
    isSelective: Boolean(stats['dropped/too deep']),
  };
  const published = await publish(editor, crawl, plan);
  if (!published) return false;
  for (const problem of published.finish!.problems) ports.log('WARNING', `Crawl ${id}: ${problem}`);
  await updateCrawl(ports, id, () => ({ finish: trueFinish, trueFinish: undefined }));
  return true;
}

export const step: Step = async function* (worker) {
  const { ports, sortBytes } = worker;
  const { ledger, store } = ports;
  const editor: Editor = { ports, sortBytes, isOutOfTime: () => isOutOfTime(ports) };
  const crawls = await listCrawls(ledger);
  const histories = await readHistories(worker);
  const tables = new Set([...histories.values()].flatMap(({ latest }) => Object.keys(latest.keys)));
  if (histories.size > 0) yield* markPublished(worker, tables, crawls);

  for (const [spider, history] of histories) {
    const own = crawls.filter((crawl) => crawl.spider === spider);
    while (!(await readEntry(ledger, headKey(spider)))) {
      const made = await toEdition(worker, editor, history, own);
      if (made) {
        const { edition, scopes, latest } = made;
        await store.put(editionKey(spider, edition.name), gzipSync(JSON.stringify(edition)));
        for (const { sort } of await listAll(ledger, scopeKey(spider, '').partition)) scopes.delete(sort);
        for (const some of slices([...scopes], WRITES_AT_ONCE)) {
          await ledger.put(some.map(([id, value]) => ({ ...scopeKey(spider, id), tag: 'migrated', value })));
          yield '';
        }
        await ledger.put([{ ...headKey(spider), tag: 'migrated', value: { latest } }]);
      }
      yield '';
    }
    await store.delete(await listKeys(store, workPrefix(`_migration/${spider}`)));
    await show({ ports }, spider);
    await ledger.delete([{ partition: 'histories', sort: spider }]);
  }

  const old = crawls.filter(({ format }) => format < 3);
  const early = old.filter((crawl) => crawl.notified && (crawl.changes === undefined || 'trueFinish' in crawl));
  for (const crawl of early.sort((a, b) => a.finish!.at - b.finish!.at)) {
    while (!(await publishEarly(worker, editor, crawl))) yield '';
    yield '';
  }
  // From here on, neither release will take them up.
  for (const some of slices(old, WRITES_AT_ONCE)) {
    await allFinished(
      some.map(async ({ id }) => {
        await saveCrawlRow(store, (await readCrawl(ledger, id))!);
        await updateCrawl(ports, id, () => ({ format: 3, fenced: undefined }));
      }),
    );
    yield '';
  }
};
