import { gunzipSync, gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import type { Ledger } from '../../lib/ports/ledger.ts';
import type { Store } from '../../lib/ports/store.ts';
import type { CloudOptions } from './cloud.ts';
import type { Faults } from './faults.ts';
import { isCompacting, simulate } from './scenario.ts';

const MAX_SEEDS = 1500;

/** The faults that the fence is for. */
const SLEEPERS: Faults = { oversleep: 0.3, slow: 0.05 };

/**
 * The first breach that the simulation finds when the ports undo one clause of the protocol. With only the faults that
 * the clause guards against, that takes a few seeds and not hundreds.
 */
async function firstBreach(faults: Faults, sabotage: CloudOptions['sabotage'], compacts = false): Promise<string> {
  for (let seed = 1; seed <= MAX_SEEDS; seed++) {
    if (isCompacting(seed) !== compacts) continue;
    try {
      await simulate(seed, sabotage, faults);
    } catch (error) {
      // The faults alone must not have done it.
      await simulate(seed, undefined, faults);
      return String(error);
    }
  }
  return 'none';
}

test('it catches a bare "seen" set, which does not check whose a claim is', async () => {
  const disowned = (entry: any) =>
    entry?.partition.includes('#rows')
      ? { ...entry, value: { ...entry.value, job: { ...entry.value.job, owner: 'other' } } }
      : entry;
  const breach = await firstBreach({ crash: 0.08 }, (ports) => ({
    ...ports,
    ledger: { ...ports.ledger, get: async (keys, options) => (await ports.ledger.get(keys, options)).map(disowned) },
  }));
  expect(breach).toMatch(/Every crawl finishes/);
});

test('it catches a page whose rows are not all of one write', async () => {
  const withManyIds = (bytes: Uint8Array) =>
    gzipSync(
      gunzipSync(bytes)
        .toString()
        .replace(/"write_id":"/g, (field, place) => field + place),
    );
  const breach = await firstBreach({}, (ports) => ({
    ...ports,
    store: {
      ...ports.store,
      put: (key, bytes) => ports.store.put(key, /^results\/\w+\//.test(key) ? withManyIds(bytes) : bytes),
    },
  }));
  // Either the table or the current rows show it first.
  expect(breach).toMatch(/No row twice|The current rows of|the write that settled/);
});

test.each([
  ['archive/', /A record that a row names is there/],
  ['files/', /A file that a row names is there/],
])('it catches a worker that goes on before it has stored its bytes under %s', async (prefix, expected) => {
  const breach = await firstBreach({ throttle: 0.05 }, (ports) => ({
    ...ports,
    store: {
      ...ports.store,
      async put(key, bytes) {
        if (!key.startsWith(prefix)) return ports.store.put(key, bytes);
        ports.store.put(key, bytes).catch(() => {});
      },
    },
  }));
  expect(breach).toMatch(expected);
});

test('it catches rows that settle before their files are written', async () => {
  const breach = await firstBreach({ crash: 0.05 }, (ports) => {
    const held: [string, Uint8Array][] = [];
    const put: Ledger['put'] = async (writes) => {
      const results = await ports.ledger.put(writes);
      if (writes.some(({ tag }) => ['done', 'failed', 'skipped'].includes(tag)))
        for (const file of held.splice(0)) await ports.store.put(...file);
      return results;
    };
    return {
      ...ports,
      ledger: { ...ports.ledger, put },
      store: {
        ...ports.store,
        put: async (key, bytes) =>
          /^results\/\w+\//.test(key) ? void held.push([key, bytes]) : ports.store.put(key, bytes),
      },
    };
  });
  // A guard may miss the rows first, and add its problem to the finish.
  expect(breach).toMatch(/Each request has one row|No row|A finish was changed/);
});

test('it catches a worker that stores rows without signing in', async () => {
  const breach = await firstBreach(SLEEPERS, (ports) => ({
    ...ports,
    ledger: {
      ...ports.ledger,
      list: async (partition, options) =>
        partition.endsWith('#settlers') ? [] : ports.ledger.list(partition, options),
    },
  }));
  expect(breach).toMatch(/after the finish/);
});

/** Hides a field of the crawl's entry from a worker that has signed in. */
const blindTo =
  (field: string): CloudOptions['sabotage'] =>
  (ports) => {
    let hasSignedIn = false;
    const put: Ledger['put'] = (writes) => {
      hasSignedIn ||= writes.some(({ tag }) => tag === 'settling');
      return ports.ledger.put(writes);
    };
    const get: Ledger['get'] = async (keys, options) => {
      const entries: any[] = await ports.ledger
        .get(keys, options)
        .finally(() => (hasSignedIn &&= keys[0]?.partition === 'crawls'));
      if (!hasSignedIn) return entries;
      hasSignedIn = false;
      return entries.map((entry) => ({ ...entry, value: { ...entry.value, [field]: undefined } }));
    };
    return { ...ports, ledger: { ...ports.ledger, put, get } };
  };

test('it catches a worker that stores rows without calling off a closing', async () => {
  expect(await firstBreach(SLEEPERS, blindTo('closing'))).toMatch(/finished early|after the finish/);
});

test('it catches a worker that wakes after the finish and stores rows', async () => {
  expect(await firstBreach(SLEEPERS, blindTo('finish'))).toMatch(/after the finish/);
});

test('it catches a finish that ignores a seed which raced with it', async () => {
  const sameEpoch = (write: any) =>
    write.partition === 'crawls' ? { ...write, value: { ...write.value, epoch: 0 } } : write;
  const breach = await firstBreach({ slow: 0.1 }, (ports) => ({
    ...ports,
    ledger: { ...ports.ledger, transact: (writes) => ports.ledger.transact(writes.map(sameEpoch)) },
  }));
  expect(breach).toMatch(/finished early/);
});

test('it catches the deletion of a file that no Parquet file is a copy of', async () => {
  const claimingAll = (key: string) => key.replace(/-\w+(-\w+\.parquet)$/, '-zzz$1');
  const breach = await firstBreach(
    {},
    (ports) => ({
      ...ports,
      store: { ...ports.store, put: (key, ...rest) => ports.store.put(claimingAll(key), ...rest) },
    }),
    true,
  );
  expect(breach).toMatch(/Compaction changes no row/);
});

test('it catches JSON files that are deleted while a query may still be reading them', async () => {
  const dueNow = (write: any) =>
    write.value?.step === 'remove' ? { ...write, value: { ...write.value, dueAt: 0 } } : write;
  const breach = await firstBreach(
    {},
    (ports) => ({
      ...ports,
      ledger: { ...ports.ledger, put: (writes) => ports.ledger.put(writes.map(dueNow)) },
    }),
    true,
  );
  expect(breach).toMatch(/A file outlasts any query/);
});

test('it catches an edition that is published without its crawl being marked in the same write', async () => {
  const breach = await firstBreach({ crash: 0.05, throttle: 0.05 }, (ports) => {
    const transact: Ledger['transact'] = async (writes) => {
      if (writes[0]!.partition !== 'editions') return ports.ledger.transact(writes);
      return (await ports.ledger.transact(writes.slice(0, 1))) && ports.ledger.transact(writes.slice(1));
    };
    return { ...ports, ledger: { ...ports.ledger, transact } };
  });
  expect(breach).toMatch(/Only a published crawl is shown|The changes add up|The current rows of/);
});

test.each([
  ['current', /The changes add up/],
  ['changes', /The changes add up|shown whole or not at all/],
])('it catches an edition that is shown before its %s files are all written', async (kind, expected) => {
  const breach = await firstBreach({}, (ports) => {
    const held: [string, Uint8Array][] = [];
    const put: Store['put'] = async (key, bytes) => {
      if (key.includes(`.${kind}/`)) return void held.push([key, bytes as Uint8Array]);
      await ports.store.put(key, bytes);
      if (key.includes('dragline.latest/')) for (const file of held.splice(0)) await ports.store.put(...file);
    };
    return { ...ports, store: { ...ports.store, put } };
  });
  expect(breach).toMatch(expected);
});
