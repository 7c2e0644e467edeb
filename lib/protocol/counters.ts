import { detached } from '../base/detached.ts';
import type { Ledger } from '../ports/ledger.ts';
import type { Stats } from '../spider/context.ts';
import { listAll } from './entries.ts';
import { crawlPartition } from './partitions.ts';

/** All of a stage's counters share one ledger entry, and users may put scraped text in a name. */
const MAX_NAMES = 300;
const MAX_NAME_LENGTH = 100;
const SPIDERS = '-spider';

/** One worker's counts for one stage of a crawl, kept until the end of the batch. */
export class Tally {
  #pending = new Map<string, number>();
  readonly #names = new Set<string>();

  inc(name: string, by = 1): void {
    if (by === 0 || !Number.isFinite(by)) return;
    if (!this.#names.has(name)) {
      name = this.#names.size < MAX_NAMES ? detached(name.slice(0, MAX_NAME_LENGTH)) || 'other' : 'other';
      this.#names.add(name);
    }
    this.#pending.set(name, (this.#pending.get(name) ?? 0) + by);
  }

  get isEmpty(): boolean {
    return this.#pending.size === 0;
  }

  take(): Record<string, number> {
    const amounts = Object.fromEntries(this.#pending);
    this.#pending = new Map();
    return amounts;
  }
}

/** Each stage has an entry of its own, which spreads the writes. Gives that entry's totals. */
export function addCounters(ledger: Ledger, crawl: string, stage: string, amounts: Stats): Promise<Stats> {
  return ledger.add({ partition: crawlPartition(crawl, 'counters'), sort: stage }, amounts);
}

/** The name under which a stage keeps what its spider's code counts. */
export function spiderCounters(stage: string): string {
  return stage + SPIDERS;
}

/**
 * A crawl's counters. They drift when work is repeated, so they show progress but cannot prove an end.
 * Many workers can each add names of their own, and the finish has to fit in one entry and one event, so all but the
 * spider's largest counts are given as `other`.
 */
export async function readCounters(ledger: Ledger, crawl: string): Promise<Stats> {
  const [totals, spiders] = [new Map<string, number>(), new Map<string, number>()];
  const add = (to: Map<string, number>, name: string, count: number): void =>
    void to.set(name, (to.get(name) ?? 0) + count);
  for (const { sort, value } of await listAll<Stats>(ledger, crawlPartition(crawl, 'counters'))) {
    const isSpiders = sort.endsWith(SPIDERS);
    for (const [name, count] of Object.entries(value))
      add(isSpiders && !name.startsWith('usage/') ? spiders : totals, name, count);
  }
  const largestFirst = [...spiders].sort(([, a], [, b]) => b - a);
  for (const [place, [name, count]] of largestFirst.entries()) add(totals, place < MAX_NAMES ? name : 'other', count);
  return Object.fromEntries(totals);
}
