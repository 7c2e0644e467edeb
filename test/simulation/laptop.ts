import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Clock, sleep } from '../../lib/ports/clock.ts';
import type { Store } from '../../lib/ports/store.ts';
import { Disk } from '../../lib/runtime/local/disk.ts';
import { localLedger } from '../../lib/runtime/local/ledger.ts';
import type { LocalPorts } from '../../lib/runtime/local/ports.ts';
import { LocalQueues } from '../../lib/runtime/local/queues.ts';
import { visibleRows } from '../support/stored.ts';
import { VirtualClock } from './clock.ts';
import { MemoryDatabase } from './database.ts';
import type { Place } from './place.ts';
import { MemoryLedger, MemoryStore } from './ports.ts';

const never = <T>() => new Promise<T>(() => {});

/** One run of the command. Once dead, it commits nothing, its timers never fire and its calls never return. */
export class Process {
  readonly ports: LocalPorts;
  readonly clock: Clock;
  /** How it died: killed from outside, or by its own hand. */
  death: 'killed' | 'crashed' | undefined;
  /** What closes its note of the messages in hand. */
  closeNote: (() => void) | undefined;
  readonly #laptop: Laptop;

  /** `isDoomed` is asked before and after each call and commit. */
  constructor(laptop: Laptop, isDoomed = () => false) {
    const { now, random } = laptop.clock;
    this.#laptop = laptop;
    this.clock = { now, random, after: (ms, act) => laptop.clock.after(ms, () => this.death || act()) };
    const isDead = () => {
      if (!this.death && isDoomed()) this.die('killed');
      return this.death !== undefined;
    };
    const mortal = async <T>(act: () => Promise<T>): Promise<T> => {
      if (isDead()) return never();
      const result = await act();
      return isDead() ? never() : result;
    };
    const disk = MemoryDatabase.lend(laptop.database.connect(isDead), () => new Disk(laptop.folder));
    const ledger = Object.entries(localLedger(disk)).map(([name, call]) => [
      name,
      (...given: unknown[]) => mortal(() => call(...given)),
    ]);
    const slowly = <T>(act: () => Promise<T>) => sleep(this.clock, random() ** 4 * 200).then(() => mortal(act));
    const store: Store = {
      put: (key, bytes) => (disk.commit(), slowly(() => laptop.store.put(key, bytes))),
      get: (key, range) => slowly(() => laptop.store.get(key, range)),
      list: (prefix) => laptop.store.list(prefix),
      delete: (keys) => slowly(() => laptop.store.delete(keys)),
    };
    const { clock } = this;
    const queues = new LocalQueues(disk, clock);
    this.ports = { folder: laptop.folder, disk, clock, ledger: Object.fromEntries(ledger), queues, store };
  }

  die(death: NonNullable<Process['death']>) {
    this.death ??= death;
    if (!this.closeNote) return;
    // A real death closes the file and leaves it.
    const path = join(this.#laptop.folder, 'running', this.#laptop.crawl);
    const note = readFileSync(path);
    this.closeNote();
    this.closeNote = undefined;
    writeFileSync(path, note);
  }
}

/** A project's folder in virtual time. Its `ledger` is a copy of what has been committed, for the promises to watch. */
export class Laptop implements Place {
  readonly clock: VirtualClock;
  readonly ledger: MemoryLedger;
  readonly store = new MemoryStore();
  readonly database = new MemoryDatabase();
  readonly bugs: unknown[] = [];
  readonly folder: string;
  /** The crawl that is being run, and by what. */
  crawl = '';
  current!: Process;

  constructor(seed: number, folder: string) {
    this.folder = folder;
    this.clock = new VirtualClock(seed);
    this.ledger = new MemoryLedger(this.clock);
    this.database.onCommit = (text, stored) => {
      const [partition, sort] = text.split(/\t(.*)/s) as [string, string];
      if (partition === 'locks' || partition.includes('#queue-')) return;
      if (stored === undefined) return void this.ledger.delete([{ partition, sort }]);
      const [tag, value] = JSON.parse(stored);
      void this.ledger.put([{ partition, sort, tag, value }]);
    };
  }

  exit(): Promise<never> {
    this.current.die('crashed');
    return never();
  }

  wait(ms: number): Promise<void> {
    return sleep(this.current.clock, ms);
  }

  async rows(table: string, crawl?: string) {
    return (await visibleRows(this.store, table)).filter((row) => crawl === undefined || row.crawl_id === crawl);
  }
}
