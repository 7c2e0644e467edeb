import { counted, formatCount } from '../../base/counted.ts';
import { NOT_IN_ARCHIVE } from '../../model/archive.ts';
import type { Changes, Crawl, Stats } from '../../model/crawl.ts';
import { countsLine, itemsAskedFor } from './progress.ts';
import { formatTable } from './table.ts';
import { note } from './terminal.ts';
import { commandLine, formatDuration } from './wording.ts';

const REASON_GROUPS = {
  'rendered/': 'Rendered',
  'failed/': 'Failed',
  'skipped/': 'Skipped',
  'dropped/': 'Links dropped',
  'items_dropped/': 'Items dropped',
};
const MAX_REASONS = 6;

/** The guards that are on by default: what each counts, what it left out, and the setting that turns it off. */
const GUARDS = [
  ['dropped/action link', 'link', 'that would act, as by logging out or deleting', 'SKIP_ACTION_LINKS'],
  ['skipped/logs out', 'URL', 'that kept ending the session', 'SKIP_ACTION_LINKS'],
  ['skipped/trap', 'URL', 'whose like had stopped bringing anything new', 'SKIP_TRAPS'],
  ['items_dropped/other view', 'page', 'that showed a document in another view', 'SKIP_OTHER_VIEWS'],
] as const;

export function guardLines(stats: Stats): string[] {
  return GUARDS.filter(([name]) => stats[name]).map(
    ([name, noun, what, setting]) =>
      `Left out ${counted(stats[name]!, noun)} ${what}. To turn that off, add -s ${setting}=false.`,
  );
}

function reasonsUnder(stats: Stats, prefix: string): [reason: string, count: number][] {
  const reasons = Object.entries(stats)
    .filter(([name, count]) => name.startsWith(prefix) && count > 0)
    .map(([name, count]): [string, number] => [name.slice(prefix.length), count])
    .sort((a, b) => b[1] - a[1]);
  const rest = reasons.length > MAX_REASONS ? reasons.splice(MAX_REASONS - 1) : [];
  const others = rest.reduce((sum, [, count]) => sum + count, 0);
  return rest.length > 0 ? [...reasons, [`${rest.length} other reasons`, others]] : reasons;
}

/** A crawl and its counts at one moment. */
export interface Snapshot {
  readonly crawl: Crawl;
  readonly stats: Stats;
}

/** Rows of a heading, a count and a reason, for all that did not become an item. */
export function reasonRows({ crawl, stats }: Snapshot): (string | number)[][] {
  const rows = Object.entries(REASON_GROUPS).flatMap(([prefix, heading]) =>
    reasonsUnder(stats, prefix).map(([reason, count], index) => [index === 0 ? heading : '', count, reason]),
  );
  for (const [reason, count] of reasonsUnder(stats, 'withheld/'))
    rows.push(['Withheld', count, `${reason}, from other sites. CREDENTIAL_HOSTS lets them through.`]);
  if (stats['files/downloaded']) rows.push(['Files', stats['files/downloaded'], 'downloaded']);
  if (stats['files/unchanged']) rows.push(['Files', stats['files/unchanged'], 'kept from an earlier crawl']);
  const { unchanged } = itemsAskedFor({ crawl, stats });
  if (unchanged) rows.push(['Items unchanged', unchanged, 'since an earlier crawl']);
  if (stats.items_invalid) rows.push(['Items invalid', stats.items_invalid, 'kept in invalid_items']);
  return rows;
}

/** The likely cause, when a finished crawl has no items or no page beyond its first. */
export function advice({ crawl, stats }: Snapshot): string[] {
  const { done = 0, items = 0 } = stats;
  const missing = stats[`skipped/${NOT_IN_ARCHIVE}`];
  if (crawl.finish && missing)
    return [`The archive lacks ${counted(missing, 'request')}. To download what it lacks, add --download-missing.`];
  if (crawl.finish && stats.shells)
    return [
      `Of the pages, ${formatCount(stats.shells)} came empty, for a script to fill. Add --render auto to read them in a browser.`,
    ];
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

/** Whether a crawl has finished and been judged. Until then a guard may yet hold it, or its `closed()` fail. */
export function hasEnded({ finish, notified }: Partial<Crawl>): boolean {
  return finish !== undefined && notified === true;
}

/** Whether it failed only for what it would do to the current rows, which the user may accept. */
export function isHeld({ finish }: Partial<Crawl>): boolean {
  return finish?.problems.at(-1)?.startsWith('The crawl is held') ?? false;
}

/** Whether it would have moved the current rows, had it succeeded. */
export function isUnpublished(crawl: Partial<Crawl>): boolean {
  return crawl.changes === null && !crawl.plan?.isOff && crawl.finish!.problems.length > 0;
}

export const UNPUBLISHED = 'It was not published: its rows are stored, and the current rows are as they were.';
export const UNTRACKED = 'was a replay or had TRACK_CHANGES off';

/** What a finish's reason means, in a word or two. */
export function ending({ reason, problems }: NonNullable<Crawl['finish']>): string {
  const limit = reason.startsWith('closespider_') ? ` at ${reason.toUpperCase()}` : '';
  if (problems.length > 0) return `failed${limit}`;
  if (limit) return `stopped${limit}`;
  return reason === 'finished' || reason === 'stopped' ? reason : `was closed by its spider (${reason})`;
}

export function changesLine(changes: Changes, table?: string): string {
  const { added = 0, changed = 0, removed = 0 } = table === undefined ? changes : (changes.tables[table] ?? {});
  const shares = Object.entries(table === undefined ? changes.tables : {}).flatMap(([name, own]) => {
    const count = own.added + own.changed + own.removed;
    return count > 0 ? [`${formatCount(count)} in ${name.replace(/^dragline_/, '')}`] : [];
  });
  const where = shares.length > 1 ? ` Changes by table: ${shares.join(', ')}.` : '';
  const counts = `Rows: ${formatCount(added)} added, ${formatCount(changed)} changed, ${formatCount(removed)} removed.${where}`;
  return changes.complete ? counts : `${counts} The crawl was partial, so rows that it did not find may stay.`;
}

/** Whether the changes say more than the count of items does, as they do not in a spider's first crawl. */
function hasNews({ crawl: { changes }, stats }: Snapshot): boolean {
  return Boolean(
    changes && (stats.items_unchanged || changes.added !== (stats.items ?? 0) || changes.changed + changes.removed > 0),
  );
}

/** The words that DuckDB or Athena takes as a table's name only in quotes. */
const RESERVED = new RegExp(
  '^(?:all|alter|analy[sz]e|and|anti|any|array|as|asc|asof|asymmetric|at|authorization|between|binary|both|by|case|cast|check|collat(?:e|ion)|' +
    'column|concurrently|constraint|create|cross|cube|current_\\w+|deallocate|default|deferrable|delete|desc|describe|distinct|do|drop|else|end|' +
    'escape|except|execute|exists|extract|false|fetch|for|foreign|freeze|from|full|glob|grant|group|grouping|having|ilike|in|initially|inner|' +
    'insert|intersect|into|is|isnull|join|json_\\w+|lambda|lateral|leading|left|like|limit|listagg|localtime\\w*|natural|normalize|not|notnull|' +
    'null|offset|on|only|or|order|outer|overlaps|pivot\\w*|placing|positional|prepare|primary|qualify|recursive|references|returning|right|' +
    'rollup|select|semi|show|similar|skip|some|summarize|symmetric|table|tablesample|then|to|trailing|trim|true|uescape|union|unique|unnest|' +
    'unpack|unpivot|using|values|variadic|verbose|when|where|window|with)$',
);

function nextCommands({ crawl, stats }: Snapshot, tables: readonly string[]): string[] {
  const select = (columns: string, table: string): string =>
    `query "SELECT ${columns} FROM ${RESERVED.test(table) ? `\\"${table}\\"` : table} WHERE crawl_id = '${crawl.id}' LIMIT 10"`;
  const mode = ['dragline_records', 'dragline_products'].find((name) => stats[`items/${name}`]);
  const table = mode ?? [...tables, ...filledTables(stats)].find((name) => stats[`items/${name}`]) ?? tables[0];
  const commands: string[] = [];
  if (stats.failed) commands.push(`failures ${crawl.id}`);
  if (stats.failed && crawl.finish?.problems.length) commands.push(`retry ${crawl.id}`);
  if (crawl.finish?.problems.at(-1)?.includes('dragline repair')) commands.push(`repair ${crawl.spider}`);
  if (stats.items_invalid) commands.push(select('url, reason', 'invalid_items'));
  const { added = 0, changed = 0, removed = 0 } = crawl.changes ?? {};
  if (hasNews({ crawl, stats }) && added + changed + removed > 0) commands.push(`changes ${crawl.id}`);
  if (crawl.finish?.found?.dragline_documents && !isUnpublished(crawl))
    commands.push(`export ${crawl.id} --markdown FOLDER`);
  else if (stats.items && table) commands.push(select('*', table));
  // It comes last, as it lets a broken crawl's rows through.
  if (crawl.finish?.problems.at(-1)?.includes('dragline publish')) commands.push(`publish ${crawl.id}`);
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
  const rows = reasonRows(snapshot);
  if (rows.length > 0) note(formatTable(rows).replace(/^/gm, '  '));
  for (const line of guardLines(snapshot.stats)) note(line);
  if (hasNews(snapshot)) note(changesLine(snapshot.crawl.changes!));
  for (const problem of finish.problems) note(problem, 'red');
  if (isUnpublished(snapshot.crawl) && !isHeld(snapshot.crawl)) note(UNPUBLISHED, 'yellow');
  for (const line of advice(snapshot)) note(line, 'yellow');
  note(
    `Next: ${nextCommands(snapshot, tables)
      .map((words) => commandLine(backend, words))
      .join('\n      ')}`,
  );
  return hasFailed ? 1 : 0;
}
