import { counted } from '../base/counted.ts';
import type { Crawl } from '../protocol/crawls.ts';
import type { Stats } from '../spider/context.ts';
import { countsLine } from './progress.ts';
import { formatTable } from './table.ts';
import { note } from './terminal.ts';
import type { Snapshot } from './thread-messages.ts';
import { commandLine, formatDuration } from './wording.ts';

const REASON_GROUPS = {
  'failed/': 'Failed',
  'skipped/': 'Skipped',
  'dropped/': 'Links dropped',
  'items_dropped/': 'Items dropped',
};
const MAX_REASONS = 6;

function reasonsUnder(stats: Stats, prefix: string): [reason: string, count: number][] {
  const reasons = Object.entries(stats)
    .filter(([name, count]) => name.startsWith(prefix) && count > 0)
    .map(([name, count]): [string, number] => [name.slice(prefix.length), count])
    .sort((a, b) => b[1] - a[1]);
  const rest = reasons.length > MAX_REASONS ? reasons.splice(MAX_REASONS - 1) : [];
  const others = rest.reduce((sum, [, count]) => sum + count, 0);
  return rest.length > 0 ? [...reasons, [`${rest.length} other reasons`, others]] : reasons;
}

/** Rows of a heading, a count and a reason, for all that did not become an item. */
export function reasonRows(stats: Stats): (string | number)[][] {
  const rows = Object.entries(REASON_GROUPS).flatMap(([prefix, heading]) =>
    reasonsUnder(stats, prefix).map(([reason, count], index) => [index === 0 ? heading : '', count, reason]),
  );
  if (stats.items_unchanged) rows.push(['Items unchanged', stats.items_unchanged, 'since an earlier crawl']);
  if (stats.items_invalid) rows.push(['Items invalid', stats.items_invalid, 'kept in invalid_items']);
  return rows;
}

/** The likely cause, when a finished crawl has no items or no page beyond its first. */
export function advice({ crawl, stats }: Snapshot): string[] {
  const { done = 0, items = 0 } = stats;
  if (!crawl.finish || (items > 0 && done > 1)) return [];
  const robots = stats['skipped/robots.txt'] ?? 0;
  // Leaving out other sites is the whole point of `site`, and it has no allowedDomains to mend.
  const offsite = crawl.spider === 'site' ? 0 : (stats['skipped/offsite'] ?? 0) + (stats['dropped/offsite'] ?? 0);
  const lines: string[] = [];
  if (robots > 0)
    lines.push(
      `The site's robots.txt forbids ${counted(robots, 'request')}. If you have its owner's leave, add -s ROBOTSTXT_OBEY=false.`,
    );
  if (offsite > 0)
    lines.push(
      `The offsite filter dropped ${counted(offsite, 'request')}. Add their domains to the spider's allowedDomains.`,
    );
  const madeNone = !done && !stats.failed && !stats.skipped && crawl.finish.reason === 'finished' && !crawl.retryOf;
  if (madeNone && lines.length === 0)
    lines.push('The spider made no request. Check its startUrls, its startRequests and the arguments that they use.');
  return lines;
}

/** What a finish's reason means, in a word or two. */
export function ending({ reason, problems }: NonNullable<Crawl['finish']>): string {
  const limit = reason.startsWith('closespider_') ? ` at ${reason.toUpperCase()}` : '';
  if (problems.length > 0) return `failed${limit}`;
  return limit ? `stopped${limit}` : reason;
}

function nextCommands({ crawl, stats }: Snapshot, tables: readonly string[]): string[] {
  const select = (columns: string, table: string): string =>
    `query "SELECT ${columns} FROM ${table} WHERE crawl_id = '${crawl.id}' LIMIT 10"`;
  const table = tables.find((name) => stats[`items/${name}`]) ?? tables[0];
  const commands: string[] = [];
  if (stats.failed) commands.push(`failures ${crawl.id}`);
  if (stats.items_invalid) commands.push(select('url, reason', 'invalid_items'));
  if (stats.items && table) commands.push(select('*', table));
  return commands.length > 0 ? commands : [select('url, status, outcome, reason', 'requests')];
}

/** The tables that the counters show to have rows. */
function filledTables(stats: Stats): string[] {
  return Object.keys(stats).flatMap((name) => (name.startsWith('items/') ? [name.slice('items/'.length)] : []));
}

/** Tells on stderr how a finished crawl went and what to try next. Gives the exit code that it deserves. */
export function summarize(
  backend: { stack?: string },
  snapshot: Snapshot,
  tables: readonly string[] = filledTables(snapshot.stats),
): number {
  const { id, startedAt } = snapshot.crawl;
  const finish = snapshot.crawl.finish!;
  const hasFailed = finish.problems.length > 0;
  const duration = formatDuration(finish.at - startedAt);
  note(`Crawl ${id} ${ending(finish)} after ${duration}: ${countsLine(snapshot)}.`, hasFailed ? 'red' : 'green');
  const rows = reasonRows(snapshot.stats);
  if (rows.length > 0) note(formatTable(rows).replace(/^/gm, '  '));
  for (const problem of finish.problems) note(problem, 'red');
  for (const line of advice(snapshot)) note(line, 'yellow');
  note(
    `Next: ${nextCommands(snapshot, tables)
      .map((words) => commandLine(backend, words))
      .join('\n      ')}`,
  );
  return hasFailed ? 1 : 0;
}
