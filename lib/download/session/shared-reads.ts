import { throughPort } from '../../model/request/errors.ts';
import type { Entry, Key, Ledger } from '../../ports/ledger.ts';
import { readEntry } from '../../state/entries.ts';

/**
 * Lets the requests of a batch share one read of an entry. Each request expires all reads as it arrives, so it uses
 * none that began before it: whatever was written before it was queued, on any worker, it sees.
 */
export class SharedReads {
  readonly #ledger: Ledger;
  #reads = new Map<string, Promise<Entry | undefined>>();

  constructor(ledger: Ledger) {
    this.#ledger = ledger;
  }

  expire(): void {
    if (this.#reads.size > 0) this.#reads = new Map();
  }

  async get<V>(key: Key): Promise<Entry<V> | undefined> {
    // The rest of the batch arrives in this same tick.
    await Promise.resolve();
    const name = `${key.partition} ${key.sort}`;
    let read = this.#reads.get(name);
    if (!read) this.#reads.set(name, (read = throughPort(readEntry(this.#ledger, key))));
    return (await read) as Entry<V> | undefined;
  }
}
