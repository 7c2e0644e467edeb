import { gzipSync } from 'node:zlib';
import { allFinished } from '../../base/concurrency.ts';
import type { ChangeCounts } from '../../model/crawl.ts';
import type { Key } from '../../ports/ledger.ts';
import type { Ports } from '../../ports/ports.ts';
import { readEntry } from '../../state/entries.ts';
import { forgetPages } from '../../state/incremental.ts';
import { crawlPartition, workPrefix } from '../../state/partitions.ts';
import { currentPrefix } from '../files/latest.ts';
import { openFiles } from '../files/lines.ts';
import { resultsPrefix } from '../files/names.ts';
import { listKeys } from '../files/reading.ts';
import { listInputs, placeOf, type Sources } from './inputs.ts';
import { LargePages } from './large-pages.ts';
import { changeLine, currentLine, factOf } from './lines.ts';
import { type Crawled, type Fact, type Held, isInDoubt, keyOf, settleKey, settlePage } from './rules.ts';
import { Shuffle, type Spilled } from './shuffle.ts';

// A crawl is compared with its spider's current rows in three steps: all their lines are grouped by page, each page's
// rows are grouped by key, and each key's are written out. A small crawl does it all in memory. A large one saves its
// place whenever all that it has done is in the store, and a step that is repeated writes the same files again.

/** The means to compare crawls. */
export interface Comparer {
  readonly ports: Ports;
  /** How much of the lines may be held at once. */
  readonly sortBytes?: number;
  isOutOfTime(): boolean;
}

export interface Comparison extends Crawled, Sources {
  /** The version of the current rows to write. */
  readonly to: string;
}

interface Progress {
  readonly to: string;
  readonly pages: Spilled;
  readonly keys: Spilled;
  /** The last file read, or true after them all; and the buckets done of each shuffle. */
  read: string | true;
  pageBuckets: number;
  keyBuckets: number;
  isComplete: boolean;
  /** What `LargePages` keeps. */
  readonly large: string[];
  readonly counts: Record<string, ChangeCounts>;
}

/** About what a fact takes in memory besides its fields. */
const FACT_BYTES = 600;
const SORT_BYTES = 2 ** 23;
/** These files are written at every finish, so speed counts for more than size. */
const GZIP_LEVEL = 2;

const weightOf = (fact: Fact | Held): number => FACT_BYTES + ('fields' in fact ? fact.fields.length : 0);

/** Writes one bucket's current rows and changes. */
async function writeBucket(
  { store }: Ports,
  { crawl, to, keys }: Comparison,
  bucket: number,
  groups: Iterable<Held[]>,
  counts: Progress['counts'],
): Promise<void> {
  const files = new Map<string, string[]>();
  const add = (prefix: string, line: string): unknown => files.get(prefix)?.push(line) ?? files.set(prefix, [line]);
  const changes = new Map(Object.keys(keys).map((table) => [table, `${resultsPrefix(table, crawl, 'changes')}${to}-`]));
  for (const rows of groups) {
    const { table } = rows[0]!;
    const { kept, removed, added, isUpdate } = settleKey(rows);
    for (const [row, isShown] of kept) add(currentPrefix(table, crawl.spider, to), currentLine(row, to, isShown));
    for (const row of removed) add(changes.get(table)!, changeLine(row, crawl.id, 'removed', isUpdate));
    for (const row of added) add(changes.get(table)!, changeLine(row, crawl.id, 'added', isUpdate));
    const [count, changed] = [counts[table]!, Number(isUpdate)];
    counts[table] = {
      added: count.added + added.length - changed,
      changed: count.changed + changed,
      removed: count.removed + removed.length - changed,
    };
  }
  await allFinished(
    Array.from(files, ([prefix, lines]) =>
      store.put(`${prefix}${bucket}.jsonl.gz`, gzipSync(`${lines.join('\n')}\n`, { level: GZIP_LEVEL })),
    ),
  );
}

const progressKey = (crawl: string): Key => ({ partition: crawlPartition(crawl, 'scans'), sort: 'changes' });
const runsPrefix = (crawl: string): string => `${workPrefix(crawl)}changes/`;

export interface Compared {
  readonly counts: Readonly<Record<string, ChangeCounts>>;
  readonly isComplete: boolean;
  /** The number of files a table that it wrote, at most. */
  readonly buckets: number;
  readonly hasSpilled: boolean;
}

/** Writes the version `to` of the current rows, and the crawl's changes. Undefined if it has to go on in another invocation. */
export async function compare(comparer: Comparer, comparison: Comparison): Promise<Compared | undefined> {
  const { ports, sortBytes = SORT_BYTES } = comparer;
  const { crawl, to, keys } = comparison;
  const saved = (await readEntry<Progress>(ports.ledger, progressKey(crawl.id)))?.value;
  const counts = Object.fromEntries(Object.keys(keys).map((table) => [table, { added: 0, changed: 0, removed: 0 }]));
  const [pages, byKeys] = [0, 1].map((): Spilled => ({ runs: [], bytes: 0 })) as [Spilled, Spilled];
  const progress: Progress =
    saved?.to === to
      ? structuredClone(saved)
      : {
          to,
          pages,
          keys: byKeys,
          read: '',
          pageBuckets: 0,
          keyBuckets: 0,
          isComplete: comparison.isComplete,
          large: [],
          counts,
        };
  const byPage = new Shuffle<Fact & { id: string }>(ports, runsPrefix(crawl.id), progress.pages, sortBytes);
  const byKey = new Shuffle<Held>(ports, runsPrefix(crawl.id), progress.keys, sortBytes);
  /** Saves its place, and says whether to stop there. */
  const rest = async (shuffle?: Shuffle<unknown>): Promise<boolean> => {
    await shuffle?.spill();
    await ports.ledger.put([{ ...progressKey(crawl.id), tag: 'place', value: structuredClone(progress) }]);
    return comparer.isOutOfTime();
  };

  const large = new LargePages(progress.large);

  if (progress.read !== true) {
    const after = progress.read;
    const left = (await listInputs(ports.store, comparison)).filter((input) => placeOf(input) > after);
    const inputs = new Map(left.map((input) => [input.key, input]));
    for await (const file of openFiles(ports.store, [...inputs.keys()])) {
      const input = inputs.get(file.key)!;
      const runs = progress.pages.runs.length;
      for await (const lines of file.lines()) {
        for (const text of lines) {
          const fact = factOf(text, input, keys[input.table]);
          if (fact.kind === 'request' && isInDoubt(fact)) progress.isComplete = false;
          for (const group of large.groupsOf(fact.id, fact)) byPage.add(group, fact, weightOf(fact));
        }
        if (byPage.isFull) await byPage.spill();
      }
      progress.read = placeOf(input);
      if ((progress.pages.runs.length > runs || comparer.isOutOfTime()) && (await rest(byPage))) return undefined;
    }
    progress.read = true;
    if (byPage.hasSpilled) await rest(byPage);
  }

  const crawled = { ...comparison, isComplete: progress.isComplete };
  // A page that is the key of all its rows has them together already.
  const isDirect = progress.large.length === 0 && Object.values(keys).every(({ length }) => length === 0);
  while (progress.pageBuckets < byPage.buckets) {
    const forgotten: string[] = [];
    for (const facts of await byPage.take(progress.pageBuckets)) {
      const page = { id: facts[0]!.id, isLarge: large.has(facts[0]!.id) || undefined };
      const { rows, forget } = settlePage(page, facts, crawled);
      for (const row of rows) byKey.add(keyOf(row, page), row, weightOf(row));
      if (forget !== undefined) forgotten.push(forget);
    }
    // Before the rows are gone for good: a page that came back while still remembered would pass for unchanged.
    await forgetPages(ports.ledger, crawl.spider, forgotten);
    if (isDirect) await writeBucket(ports, comparison, progress.keyBuckets++, await byKey.take(0), progress.counts);
    progress.pageBuckets++;
    if (byPage.hasSpilled && (await rest(byKey))) return undefined;
  }

  while (progress.keyBuckets < byKey.buckets) {
    await writeBucket(ports, comparison, progress.keyBuckets, await byKey.take(progress.keyBuckets), progress.counts);
    progress.keyBuckets++;
    if (progress.keyBuckets < byKey.buckets && (await rest())) return undefined;
  }
  return {
    counts: progress.counts,
    isComplete: progress.isComplete,
    buckets: progress.keyBuckets,
    hasSpilled: byPage.hasSpilled,
  };
}

/** Removes what a comparison kept while it worked. */
export async function clearProgress({ ledger, store }: Ports, crawl: string): Promise<void> {
  await ledger.delete([progressKey(crawl)]);
  await store.delete(await listKeys(store, runsPrefix(crawl)));
}
