import { hash } from 'node:crypto';
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { allFinished } from '../base/concurrency.ts';
import type { Crawl } from '../model/crawl.ts';
import type { PageToRemember } from '../model/jobs.ts';
import { canonicalUrl } from '../model/request/fingerprint.ts';
import type { Key, Ledger } from '../ports/ledger.ts';
import type { WorkerPorts } from '../ports/ports.ts';
import type { Store } from '../ports/store.ts';
import { listPages } from './entries.ts';
import { SHARDS, workPrefix } from './partitions.ts';
import { isOutOfTime } from './scan.ts';

type Value = Omit<PageToRemember, 'id' | 'expiresAt'>;

/** A ledger entry holds 350 KB. A page whose lists do not fit is downloaded every time. */
const MAX_PACKED = 300_000;

export function digestOf(content: string | Uint8Array): string {
  return hash('sha1', content, 'base64').slice(0, 16);
}

/** One of a page's lists as it is kept. An empty one is not, and one that is too long has only its digest. */
export function packList(list: readonly unknown[] = []): { digest?: string; packed?: string } {
  if (list.length === 0) return {};
  const packed = deflateRawSync(JSON.stringify(list)).toString('base64');
  return { digest: digestOf(packed), packed: packed.length <= MAX_PACKED ? packed : undefined };
}

export function unpackList<T>(packed?: string): T[] {
  return packed ? (JSON.parse(inflateRawSync(Buffer.from(packed, 'base64')).toString()) as T[]) : [];
}

function fitted(value: Value): Value {
  const { requests = '', callbackSteps = '', pipelineSteps = '' } = value;
  const fits = requests.length + callbackSteps.length + pipelineSteps.length <= MAX_PACKED;
  return fits ? value : { ...value, callbackSteps: undefined, pipelineSteps: undefined };
}

function partitionOf(spider: string, shard: string): string {
  return `memory/${spider}/${shard}`;
}

function keyOf(spider: string, id: string): Key {
  return { partition: partitionOf(spider, id[0]!), sort: id };
}

/** What the spider remembers of these pages, by id. */
export async function readRemembered(
  ledger: Ledger,
  spider: string,
  ids: Iterable<string>,
): Promise<Map<string, Value>> {
  const entries = await ledger.get<Value>(Array.from(new Set(ids), (id) => keyOf(spider, id)));
  return new Map(entries.flatMap((entry) => (entry ? [[entry.sort, entry.value]] : [])));
}

export async function forgetPages(ledger: Ledger, spider: string, ids: readonly string[]): Promise<void> {
  if (ids.length > 0) await ledger.delete(Array.from(new Set(ids), (id) => keyOf(spider, id)));
}

/** A page to remember, or the id of one to forget. */
export type Note = PageToRemember | string;

const notesPrefix = (crawl: string): string => `${workPrefix(crawl)}notes/`;

/** Keeps notes with their crawl, as only a published crawl may change what is remembered. */
export async function saveNotes(store: Store, crawl: string, batch: string, notes: readonly Note[]): Promise<void> {
  if (notes.length > 0) await store.put(notesPrefix(crawl) + batch, Buffer.from(JSON.stringify(notes)));
}

const readNotes = async (store: Store, key: string): Promise<Note[]> =>
  JSON.parse(new TextDecoder().decode(await store.get(key)) || '[]') as Note[];

/** Takes back what a batch noted to remember of these pages. */
export async function dropNotes(store: Store, crawl: string, batch: string, ids: ReadonlySet<unknown>): Promise<void> {
  const notes = await readNotes(store, notesPrefix(crawl) + batch);
  const kept = notes.filter((note) => typeof note === 'string' || !ids.has(note.id));
  if (kept.length < notes.length) await store.put(notesPrefix(crawl) + batch, Buffer.from(JSON.stringify(kept)));
}

/**
 * Brings the spider's memory up to date with a published crawl and those that it retries. False if time ran out first.
 * A file goes once it is applied, so the next call goes on from there, and a later retry does not apply it again.
 */
export async function applyNotes(ports: WorkerPorts, { id, spider, retryOf = [] }: Crawl): Promise<boolean> {
  const { store, ledger } = ports;
  for (const crawl of [id, ...retryOf].reverse()) {
    for await (const key of store.list(notesPrefix(crawl))) {
      // Two retries of one crawl may be published at once.
      const notes = await readNotes(store, key);
      const pages = new Map(notes.filter((note) => typeof note !== 'string').map((page) => [page.id, page]));
      await forgetPages(
        ledger,
        spider,
        notes.filter((note) => typeof note === 'string'),
      );
      // As in the edition, the later fetch wins: a crawl that ran beside this one may have been published first.
      const keys = Array.from(pages.keys(), (page) => keyOf(spider, page));
      for (const entry of await ledger.get<Value>(keys, { consistent: true }))
        if (entry && entry.value.memory.at > pages.get(entry.sort)!.memory.at) pages.delete(entry.sort);
      await ledger.put(
        Array.from(pages.values(), ({ id, expiresAt, ...value }) => ({
          ...keyOf(spider, id),
          tag: 'remembered',
          value: fitted(value),
          expiresAt,
        })),
      );
      await store.delete([key]);
      if (isOutOfTime(ports)) return false;
    }
  }
  return true;
}

/**
 * Clears what a spider remembers of these URLs, or of all, and gives the number of pages forgotten.
 * It reads the spider's whole memory, as a page's id also depends on its request and on the spider's code.
 */
export async function forget(ledger: Ledger, spider: string, urls?: readonly string[]): Promise<number> {
  const wanted = urls && new Set(urls.map((url) => canonicalUrl(url)));
  let count = 0;
  await allFinished(
    SHARDS.map(async (shard) => {
      for await (const page of listPages<Value>(ledger, partitionOf(spider, shard))) {
        const entries = page.filter(({ value }) => wanted?.has(canonicalUrl(value.url)) ?? true);
        await ledger.delete(entries);
        count += entries.length;
      }
    }),
  );
  return count;
}
