import { constants, PerformanceObserver } from 'node:perf_hooks';
import { getHeapStatistics, setFlagsFromString } from 'node:v8';
import type { LocalQueues } from '../../runtime/local/queues.ts';
import type { Snapshot } from '../output/summary.ts';

/** What the heap may grow by between two full collections, if that is more than is alive. */
let roomBytes = 48 * 1024 * 1024;
/** A smaller crawl is over before `spareMemory` would save much. */
const MANY_PAGES = 100_000;

const LARGE_PAGE_BYTES = 2 * 1024 * 1024;

/** V8 would let it grow to four times what is alive. Twice costs little more, unless the heap is small. */
function boundHeap(mayBeSmall: boolean): void {
  const percent = mayBeSmall ? Math.round((100 * roomBytes) / getHeapStatistics().used_heap_size) : 0;
  setFlagsFromString(`--heap-growing-percent=${Math.max(100, percent)}`);
}

/**
 * Node 24 keeps all the heap that it has ever needed, so a large crawl gets less room. Its finish works in buffers beside
 * the heap, and has each full collection give back what is free, though that makes it a quarter slower.
 */
export function spareMemory({ crawl, stats }: Snapshot): void {
  if ((stats.scheduled ?? 0) < MANY_PAGES) return;
  roomBytes = 0;
  if (crawl.finish) setFlagsFromString('--optimize-for-size');
}

const tiers = (maglev: number, turbofan: number): string =>
  `--invocation-count-for-maglev=${maglev} --invocation-count-for-turbofan=${turbofan}`;
/** By V8's version, when it is to optimise a function, and when it usually does. It cannot be asked for the second. */
const TIERS: Readonly<Record<string, string[]>> = {
  11: ['--interrupt-budget=800000', '--interrupt-budget=67584'],
  13: [tiers(3000, 60_000), tiers(400, 10_000)],
  14: [tiers(3000, 60_000), tiers(400, 16_000)],
};

/**
 * V8 optimises hundreds of functions that a crawl of a few thousand pages is too short to repay, which is up to a fifth
 * of its CPU time. This comes after loading, as a changed flag voids the compiled code that Node's own modules come with.
 */
export function tuneEngine(queues: LocalQueues): void {
  const [tuned = '', usual = ''] = TIERS[parseInt(process.versions.v8)] ?? [];
  let hasLargePage = false;
  new PerformanceObserver((list) => {
    const kinds = list.getEntries().map((entry) => (entry as { detail?: { kind: number } }).detail?.kind);
    if (!kinds.includes(constants.NODE_PERFORMANCE_GC_MAJOR)) return;
    boundHeap(!hasLargePage);
    hasLargePage &&= queues.pageBytes >= LARGE_PAGE_BYTES;
  }).observe({ entryTypes: ['gc'] });
  // One such page can fill the heap before the observer has a turn.
  queues.onPage = (bytes) => {
    if (bytes >= LARGE_PAGE_BYTES && !hasLargePage) boundHeap(false);
    hasLargePage ||= bytes >= LARGE_PAGE_BYTES;
  };
  // Little outlives the young generation, so helper threads would cost more than they collect.
  setFlagsFromString(`${tuned} --heap-growing-percent=100 --no-parallel-scavenge`);
  // Our own compiled code is kept on exit, and serves only the flags that it is saved with.
  process.prependOnceListener('exit', () =>
    setFlagsFromString(`${usual} --heap-growing-percent=0 --parallel-scavenge --no-optimize-for-size`),
  );
}
