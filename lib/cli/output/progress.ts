import { counted, formatCount } from '../../base/counted.ts';
import type { Stats } from '../../model/crawl.ts';
import type { Snapshot } from './summary.ts';
import { isInteractive, note, setLiveLine } from './terminal.ts';
import { formatDuration } from './wording.ts';

/** A log gets a line this often. */
const PIPED_EVERY_MS = 10_000;
const RATE_WINDOW_MS = 10_000;

const settled = ({ done = 0, failed = 0, skipped = 0 }: Stats): number => done + failed + skipped;

/** Counters drift when work is repeated, so the difference can fall below zero. */
export function queued(stats: Stats): number {
  return Math.max(0, (stats.scheduled ?? 0) - settled(stats));
}

/** Beside a listing's records, products or documents, the built-in spider stores a row for each page, which is not one. */
export function itemsAskedFor({ crawl, stats }: Snapshot): { stored: number; unchanged: number } {
  const { spider, args, finish } = crawl;
  const { items = 0, items_unchanged: unchanged = 0, 'items/pages': counter = 0 } = stats;
  const hasDocuments = stats['items/dragline_documents'] || finish?.found?.dragline_documents;
  if (spider !== 'site' || !(args.list || args.products || hasDocuments)) return { stored: items, unchanged };
  // A counter also counts work that was repeated, and `found` what was unchanged.
  const found = finish?.found?.pages ?? counter;
  const stored = Math.min(counter, found);
  return { stored: Math.max(0, items - stored), unchanged: Math.max(0, unchanged - (found - stored)) };
}

export function countsLine({ crawl, stats }: Snapshot): string {
  const { done = 0, failed = 0, skipped = 0 } = stats;
  return [
    `${formatCount(done)} done`,
    ...(crawl.finish ? [] : [`${formatCount(queued(stats))} queued`]),
    `${formatCount(failed)} failed`,
    ...(skipped > 0 ? [`${formatCount(skipped)} skipped`] : []),
    counted(itemsAskedFor({ crawl, stats }).stored, 'item'),
  ].join(', ');
}

/** Shows a crawl's counts on stderr: one line that is redrawn in a terminal, and plain lines elsewhere. */
export function createProgress(now: () => number = () => performance.now()): (snapshot: Snapshot) => void {
  const startedAt = now();
  const samples: { at: number; requests: number }[] = [];
  let printedAt = startedAt;
  return (snapshot) => {
    const latest = { at: now(), requests: settled(snapshot.stats) };
    samples.push(latest);
    while (samples.length > 2 && latest.at - samples[1]!.at >= RATE_WINDOW_MS) samples.shift();
    const oldest = samples[0]!;
    const rate = ((latest.requests - oldest.requests) * 1000) / (latest.at - oldest.at || 1);
    const { paused, stopping } = snapshot.crawl;
    const pace = paused
      ? 'paused'
      : stopping
        ? 'stopping'
        : `${rate < 10 ? rate.toFixed(1) : formatCount(rate)} pages/s`;
    const line = `${countsLine(snapshot)}, ${pace}, ${formatDuration(latest.at - startedAt)}`;
    if (isInteractive(process.stderr)) setLiveLine(line);
    else if (latest.at - printedAt >= PIPED_EVERY_MS) {
      printedAt = latest.at;
      note(line);
    }
  };
}
