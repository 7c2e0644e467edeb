import { systemClock } from '../../ports/clock.ts';
import type { Entry, Key, Ledger, Write } from '../../ports/ledger.ts';
import type { Ports } from '../../ports/ports.ts';

/** A process may read pages for months. What goes first is robots.txt files and cookies that no call has used for longest. */
const MAX_ENTRIES = 20_000;

const nameOf = ({ partition, sort }: Key): string => `${partition}\n${sort}`;

function memoryLedger(): Ledger {
  const entries = new Map<string, Entry>();
  const write = (entry: Entry): void => {
    const name = nameOf(entry);
    entries.delete(name);
    entries.set(name, entry);
    if (entries.size > MAX_ENTRIES) entries.delete(entries.keys().next().value!);
  };
  const read = <V>(key: Key): Entry<V> | undefined => {
    const entry = entries.get(nameOf(key));
    if (entry) write(entry);
    return entry as Entry<V> | undefined;
  };
  const holds = (wanted: Write): boolean =>
    wanted.if === undefined ||
    (wanted.if === 'absent' ? !read(wanted) : wanted.if.includes(read(wanted)?.tag as string));
  return {
    get: async <V>(keys: readonly Key[]) => keys.map((key) => read<V>(key)),
    put: async <V>(writes: readonly Write<V>[]) =>
      writes.map((wanted) =>
        holds(wanted) ? (write(wanted), { written: true }) : { written: false, current: read<V>(wanted) },
      ),
    transact: async (writes) => writes.every(holds) && (writes.forEach(write), true),
    list: async <V>(partition: string, { after = '', limit }: { after?: string; limit: number }) =>
      [...entries.values()]
        .filter((entry) => entry.partition === partition && entry.sort > after)
        .sort((a, b) => (a.sort < b.sort ? -1 : 1))
        .slice(0, limit) as Entry<V>[],
    delete: async (keys) => keys.forEach((key) => entries.delete(nameOf(key))),
    async add(key, amounts) {
      const totals = new Map(Object.entries(read<Record<string, number>>(key)?.value ?? {}));
      for (const [name, amount] of Object.entries(amounts)) totals.set(name, (totals.get(name) ?? 0) + amount);
      const value = Object.fromEntries(totals);
      write({ ...key, tag: 'counters', value });
      return value;
    },
  };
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
