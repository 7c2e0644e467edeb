import { systemClock } from '../../ports/clock.ts';
import type { Entry, Key, Ledger } from '../../ports/ledger.ts';
import type { Ports } from '../../ports/ports.ts';
import { ledgerOver } from './ledger.ts';

/** A process may read pages for months. What goes first is robots.txt files and cookies that no call has used for longest. */
const MAX_ENTRIES = 20_000;

const nameOf = ({ partition, sort }: Key): string => `${partition}\n${sort}`;

function memoryLedger(): Ledger {
  const entries = new Map<string, Entry>();
  const write = (key: Key, entry?: Entry): void => {
    entries.delete(nameOf(key));
    if (entry) entries.set(nameOf(key), entry);
    if (entries.size > MAX_ENTRIES) entries.delete(entries.keys().next().value!);
  };
  return ledgerOver({
    write,
    read<V>(key: Key) {
      const entry = entries.get(nameOf(key));
      write(key, entry);
      return entry as Entry<V> | undefined;
    },
    list: <V>(partition: string, limit: number, after = '') =>
      [...entries.values()]
        .filter((entry) => entry.partition === partition && entry.sort > after)
        .sort((a, b) => (a.sort < b.sort ? -1 : 1))
        .slice(0, limit) as Entry<V>[],
    change: (_, act) => act(),
  });
}

function missing<Port extends object>(name: string): Port {
  return new Proxy({} as Port, {
    get() {
      throw new Error(`Only a crawl has ${name}.`);
    },
  });
}

/** Enough to download pages: a ledger that forgets, and neither queues nor a store. */
export function memoryPorts(): Ports {
  return { clock: systemClock, ledger: memoryLedger(), queues: missing('queues'), store: missing('a store') };
}
