import { isDeepStrictEqual } from 'node:util';
import { counted, formatCount } from '../../base/counted.ts';
import type { Crawl } from '../../model/crawl.ts';
import { type Change, readChanges } from '../../results/edition/changes.ts';
import { cellText, shorten } from '../../results/export/text.ts';
import type { CrawlResults } from '../../results/tables/visible-rows.ts';
import { changesLine, ending, isUnpublished, UNPUBLISHED } from '../output/summary.ts';
import { formatDuration, formatTime } from '../output/wording.ts';
import { bar, type Content, markup, remark, section, table } from './markup.ts';

/** By table, the first few changes of each kind. */
export type ChangeSamples = ReadonlyMap<string, readonly Change[]>;

const KINDS = ['changed', 'added', 'removed'] as const;
const SAMPLES_A_KIND = 5;
const TREND_CRAWLS = 14;
const MAX_VALUE_LENGTH = 120;

export async function sampleChanges(results: CrawlResults): Promise<ChangeSamples> {
  const samples = new Map<string, Change[]>();
  for (const each of results.tables) {
    let kept: Change[] = [];
    for await (const page of readChanges(results, each))
      kept = KINDS.flatMap((kind) =>
        [...kept, ...page].filter(({ change }) => change === kind).slice(0, SAMPLES_A_KIND),
      );
    samples.set(each.name, kept);
  }
  return samples;
}

/** The crawl and those of its spider and arguments before it, the earliest first. `crawls` has the latest first. */
export function trendOf(crawl: Crawl, crawls: readonly Crawl[]): Crawl[] {
  const isAlike = ({ spider, args, startedAt, finish }: Crawl): boolean =>
    finish !== undefined &&
    spider === crawl.spider &&
    startedAt <= crawl.startedAt &&
    isDeepStrictEqual(args, crawl.args);
  return crawls.filter(isAlike).slice(0, TREND_CRAWLS).reverse();
}

const short = (value: unknown): string => shorten(cellText(value), MAX_VALUE_LENGTH) || '–';

function describe({ row, fields }: Change): Content {
  if (!fields) return short(Object.values(row).map(cellText).filter(Boolean).join(' · '));
  return Object.entries(fields).map(
    ([name, values]) =>
      markup`<div><b>${name}</b> <del>${short(values.old)}</del> → <ins>${short(values.new)}</ins></div>`,
  );
}

export function changesSection(crawl: Crawl, samples: ChangeSamples = new Map()): Content {
  const { changes } = crawl;
  if (!changes) return isUnpublished(crawl) && section('Changes', remark(UNPUBLISHED));
  const tables = [...samples].map(([name, shown]) => {
    const { added = 0, changed = 0, removed = 0 } = changes.tables[name] ?? {};
    const rest = added + changed + removed - shown.length;
    const rows = shown.map((each) => [each.change, short(each.page), describe(each)]);
    return (
      shown.length > 0 &&
      markup`<h3>${name}</h3>${table(['Change', 'Page', 'Row'], rows)}${rest > 0 && remark(`And ${counted(rest, 'more change')}.`)}`
    );
  });
  return section('Changes', remark(changesLine(changes)), tables);
}

export function trendSection(trend: readonly Crawl[] = []): Content {
  if (trend.length < 2) return false;
  const itemsOf = ({ finish }: Crawl): number => (finish!.stats.items ?? 0) + (finish!.stats.items_unchanged ?? 0);
  const most = Math.max(1, ...trend.map(itemsOf));
  const rows = trend.map((crawl) => {
    const { id, startedAt, changes } = crawl;
    const finish = crawl.finish!;
    return [
      [
        id,
        remark(
          `${formatTime(startedAt).replace('Z', ' UTC')}, ${ending(finish)} after ${formatDuration(finish.at - startedAt)}`,
        ),
      ],
      ...[finish.stats.scheduled, finish.stats.failed].map((count = 0) => formatCount(count)),
      ...(['added', 'changed', 'removed'] as const).map((kind) => (changes ? formatCount(changes[kind]) : '–')),
      formatCount(itemsOf(crawl)),
      bar(itemsOf(crawl) / most, finish.problems.length > 0 ? 'failed' : 'done'),
    ];
  });
  return section(
    `Trend over the last ${trend.length} crawls`,
    markup`<div class="trend">${table(['Crawl', '#Requests', '#Failed', '#Added', '#Changed', '#Removed', '#Items', ''], rows)}</div>`,
  );
}
