import { groupBy } from '../../base/collections.ts';
import type { Stats } from '../../model/crawl.ts';
import { hostOf } from '../../model/web/host-name.ts';
import type { Ledger } from '../../ports/ledger.ts';
import { CHAIN_DEPTH } from '../../runtime/aws/config.ts';
import { sampleRows } from '../../state/rows.ts';

/** What a crawl shows of its site, as far as that decides the cost. Shares are of its pages, from 0 to 1. */
export interface Sample {
  readonly pages: number;
  readonly hosts: number;
  /** Means, for a page. */
  readonly bytes: number;
  readonly downloadMs: number;
  readonly attempts: number;
  /** Pages that were found one at a time, as by "next" links. */
  readonly chained: number;
  /** Other pages, whose hosts were asked only every `gapMs`. */
  readonly paced: number;
  readonly gapMs: number;
  readonly pacedHosts: number;
  readonly rendered: number;
  readonly files: number;
  readonly isArchived: boolean;
}

const MAX_ROWS = 100_000;
/** A host that is asked more often than this keeps a worker's batches full. */
const LEAST_GAP_MS = 100;

function mean(values: readonly number[]): number {
  return values.reduce((sum, value) => sum + value, 0) / Math.max(values.length, 1);
}

/**
 * The time that was kept between two requests to a host. It is read from the crawl and not from its settings, as
 * robots.txt, a throttle or AutoThrottle may have set it. A host with no delay gets its requests in bursts.
 */
function gapOf(times: readonly number[]): number {
  const sorted = times.toSorted((a, b) => a - b);
  const gaps = sorted.slice(1).map((at, index) => at - sorted[index]!);
  return gaps.length < 4 ? 0 : gaps.sort((a, b) => a - b)[gaps.length >> 2]!;
}

/** Undefined if the crawl has downloaded nothing. */
export async function readSample(ledger: Ledger, crawl: string, stats: Stats): Promise<Sample | undefined> {
  const { rows, weight } = await sampleRows(ledger, crawl, MAX_ROWS);
  const pages = rows.flatMap(({ job, report }) =>
    job.kind === 'page' && report?.attempts && report.outcome !== 'skipped'
      ? [{ ...report, depth: job.depth, host: hostOf(new URL(job.request.url)) }]
      : [],
  );
  if (pages.length === 0) return undefined;
  const count = Math.round(pages.length * weight);
  const share = (counter: string): number => Math.min(1, (stats[counter] ?? 0) / count);
  const byDepth = groupBy(pages, ({ depth }) => String(depth));
  const unchained = pages.filter(({ depth }) => depth < CHAIN_DEPTH || byDepth.get(String(depth))!.length > 1);
  const gaps = new Map(
    Array.from(
      groupBy(pages, ({ host }) => host),
      ([host, own]) => [host, gapOf(own.map(({ at }) => at)) / weight],
    ),
  );
  const isPaced = ({ host }: { host: string }): boolean => gaps.get(host)! >= LEAST_GAP_MS;
  return {
    pages: count,
    hosts: gaps.size,
    bytes: mean(pages.map(({ bytes = 0 }) => bytes)),
    downloadMs: mean(pages.map(({ durationMs = 0 }) => durationMs)),
    attempts: mean(pages.map(({ attempts }) => attempts!)),
    chained: 1 - unchained.length / pages.length,
    paced: unchained.filter(isPaced).length / pages.length,
    gapMs: mean(pages.filter(isPaced).map(({ host }) => gaps.get(host)!)),
    pacedHosts: [...gaps.keys()].filter((host) => isPaced({ host })).length,
    rendered: share('rendered'),
    files: share('files/downloaded'),
    isArchived: share('archive/bytes') > 0,
  };
}
