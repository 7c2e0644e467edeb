import { detached } from '../base/collections.ts';
import type { Stats } from '../model/crawl.ts';
import type { Ledger } from '../ports/ledger.ts';
import type { Ports } from '../ports/ports.ts';
import { listAll, updateEntry } from './entries.ts';
import { crawlPartition } from './partitions.ts';

/** All of a stage's counters share one ledger entry, and users may put scraped text in a name. */
const MAX_NAMES = 300;
const MAX_EXTREMES = 100;
const MAX_NAME_LENGTH = 100;
const SPIDERS = '-spider';
/** The names that Dragline counts under. Limits, checks and costs are worked out from them. */
const OWN_NAME =
  /^(?:(?:scheduled|done|failed|skipped|errors|items(?:_invalid|_unchanged)?|responses|bytes|unanswered|retries|settled|logins|host_(?:pauses|outages|probes)|status\/\d+)$|(?:filled|usage|downloader|httpcache|archive)\/|files\/(?:downloaded|unchanged|bytes)$)/;

/** The name under which a spider's count is kept: the one that it gave, unless that is one of Dragline's. */
export function spiderCounterName(name: string, tables: readonly string[]): string {
  return OWN_NAME.test(name) || (name.startsWith('items/') && tables.includes(name.slice(6))) ? `spider/${name}` : name;
}

export const counterName = (name: string): string => name.slice(0, MAX_NAME_LENGTH);

/** One worker's counts for one stage of a crawl, kept until the end of the batch. */
export class Tally {
  #pending = new Map<string, number>();
  readonly #names = new Set<string>();

  inc(name: string, by = 1): void {
    if (by === 0 || !Number.isFinite(by)) return;
    if (!this.#names.has(name)) {
      name = this.#names.size < MAX_NAMES ? detached(counterName(name)) || 'other' : 'other';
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

/** The highest and lowest values that one worker has seen of a crawl's stats. Only a new record costs a write. */
export class Extremes {
  readonly #records = { max: new Map<string, number>(), min: new Map<string, number>() };
  readonly #unsaved = new Set<'max' | 'min'>();

  note(kind: 'max' | 'min', name: string, value: number): void {
    const records = this.#records[kind];
    const known = records.get((name = counterName(name)));
    if (!Number.isFinite(value)) return;
    if (known === undefined ? records.size >= MAX_EXTREMES : Math[kind](known, value) === known) return;
    records.set(detached(name), value);
    this.#unsaved.add(kind);
  }

  get hasNews(): boolean {
    return this.#unsaved.size > 0;
  }

  async save(ports: Pick<Ports, 'ledger' | 'clock'>, crawl: string): Promise<void> {
    for (const kind of Array.from(this.#unsaved)) {
      this.#unsaved.delete(kind);
      const merge = (stored: Stats = {}): Stats | undefined => {
        const all = new Map(Object.entries(stored));
        const news = [...this.#records[kind]].filter(([name, value]) => {
          const known = all.get(name);
          return known === undefined || Math[kind](known, value) !== known;
        });
        return news.length > 0 ? Object.fromEntries([...new Map([...all, ...news])].slice(0, MAX_EXTREMES)) : undefined;
      };
      await updateEntry(ports, { partition: crawlPartition(crawl, 'counters'), sort: kind }, merge).catch(
        (error: unknown) => {
          this.#unsaved.add(kind);
          throw error;
        },
      );
    }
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
