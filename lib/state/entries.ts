import { sleep, uniqueToken } from '../ports/clock.ts';
import type { Entry, Key, Ledger } from '../ports/ledger.ts';
import type { Ports } from '../ports/ports.ts';

const PAGE_SIZE = 1000;
const MAX_CONFLICTS = 20;

/** A partition's entries, a page at a time, from after the sort key `after`. */
export async function* listPages<V>(ledger: Ledger, partition: string, after?: string): AsyncGenerator<Entry<V>[]> {
  let page: Entry<V>[] = [];
  do {
    page = await ledger.list<V>(partition, { after: page.at(-1)?.sort ?? after, limit: PAGE_SIZE });
    if (page.length > 0) yield page;
  } while (page.length === PAGE_SIZE);
}

export async function listAll<V>(ledger: Ledger, partition: string): Promise<Entry<V>[]> {
  const entries: Entry<V>[] = [];
  for await (const page of listPages<V>(ledger, partition)) entries.push(...page);
  return entries;
}

/** A consistent read of one entry. */
export async function readEntry<V>(ledger: Ledger, key: Key): Promise<Entry<V> | undefined> {
  return (await ledger.get<V>([key], { consistent: true }))[0];
}

/** Repeats `attempt` while it loses a race, which it tells by giving undefined. It is told if there was a wait. */
export async function untilWon<T>(
  { clock }: Pick<Ports, 'clock'>,
  what: string,
  attempt: (hasWaited: boolean) => Promise<T | undefined>,
): Promise<T> {
  for (let conflicts = 0; conflicts < MAX_CONFLICTS; conflicts++) {
    const result = await attempt(conflicts > 1);
    if (result !== undefined) return result;
    if (conflicts > 0) await sleep(clock, clock.random() * 10 * conflicts);
  }
  throw new Error(`Too many workers are changing ${what} at once.`);
}

/**
 * Changes an entry by compare-and-swap, and gives the value that stands afterwards.
 * `change` runs again after each conflict, and gives undefined to leave the entry alone.
 */
export async function updateEntry<V>(
  ports: Pick<Ports, 'ledger' | 'clock'>,
  key: Key,
  change: (value: V | undefined) => V | undefined,
  expiresAt?: number,
): Promise<V | undefined> {
  let entry = await readEntry<V>(ports.ledger, key);
  const { value } = await untilWon(ports, key.partition, async (hasWaited) => {
    // What the last conflict showed is out of date by now, and on a busy entry would lose every time.
    if (hasWaited) entry = await readEntry<V>(ports.ledger, key);
    const value = change(entry?.value);
    if (value === undefined) return { value: entry?.value };
    const tag = uniqueToken(ports.clock);
    const [result] = await ports.ledger.put([{ ...key, tag, value, expiresAt, if: entry ? [entry.tag] : 'absent' }]);
    if (result!.written || result!.current?.tag === tag) return { value };
    entry = result!.current;
    return undefined;
  });
  return value;
}
