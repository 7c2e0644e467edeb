import type { Crawl } from '../../model/crawl.ts';
import type { Store } from '../../ports/store.ts';
import { jsonLine } from '../files/json-line.ts';
import { dayOf, RESULTS_PREFIX } from '../files/names.ts';
import { type Column, ownColumn } from './columns.ts';
import { timestampText } from './values.ts';

// The table `crawls` has a file for each crawl, which is written anew as the crawl ends or is accepted.

export const CRAWLS_PREFIX = `${RESULTS_PREFIX}dragline.crawls/`;

const STATS = ['done', 'failed', 'skipped', 'errors', 'items', 'items_unchanged', 'items_invalid'] as const;
const CHANGES = ['added', 'changed', 'removed'] as const;

export const CRAWL_COLUMNS: readonly Column[] = [
  ...['crawl_id', 'spider', 'status'].map((name) => ownColumn(name)),
  ownColumn('published', 'boolean'),
  ...['started_at', 'finished_at'].map((name) => ownColumn(name, 'timestamp')),
  ownColumn('reason'),
  ...[...STATS, ...CHANGES].map((name) => ownColumn(name, 'integer')),
  { name: 'problems', type: { kind: 'array', element: { kind: 'string' } } },
];

export function saveCrawlRow(store: Store, { id, spider, startedAt, finish, changes }: Crawl): Promise<void> {
  const row = {
    crawl_id: id,
    spider,
    status: !finish ? 'unfinished' : finish.problems.length > 0 ? 'failed' : 'succeeded',
    published: Boolean(changes),
    started_at: timestampText(new Date(startedAt)),
    finished_at: finish && timestampText(new Date(finish.at)),
    reason: finish?.reason,
    ...Object.fromEntries(STATS.map((name) => [name, finish && (finish.stats[name] ?? 0)])),
    ...Object.fromEntries(CHANGES.map((name) => [name, changes?.[name]])),
    problems: finish?.problems ?? [],
  };
  return store.put(`${CRAWLS_PREFIX}crawl_day=${dayOf(startedAt)}/${id}.json`, Buffer.from(`${jsonLine(row)}\n`));
}
