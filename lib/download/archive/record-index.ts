import { gunzipSync, gzipSync } from 'node:zlib';
import { Cache } from '../../base/collections.ts';
import { archivePrefix, type IndexEntry } from '../../model/archive.ts';
import { assertReadable, FORMATS } from '../../model/formats.ts';
import { RequestError } from '../../model/request/errors.ts';
import { uniqueToken } from '../../ports/clock.ts';
import type { Ports } from '../../ports/ports.ts';
import { readBody, type Store } from '../../ports/store.ts';

/** The index is one file of gzipped blocks, among which the keys are shared by their first digits. */
interface Manifest {
  readonly format: number;
  readonly key: string;
  /** Where each block starts, and then where the last one ends. */
  readonly offsets: readonly number[];
  /** Whether nothing can be added to what it was made from. */
  readonly isFinal: boolean;
  /** Whether it is of others' files, which know nothing of jobs. */
  readonly isImported: boolean;
}

/** A worker keeps an index of 100,000 requests whole. Of a larger one, a look-up may cost a read of one block. */
const BLOCK_ENTRIES = 250;
const CACHED_BLOCKS = 400;

const manifestKey = (crawl: string): string => `${archivePrefix(crawl, 'index')}manifest.json`;
const blockOf = (key: string, count: number): number => parseInt(key.slice(0, 8), 16) % count;

async function readManifest(store: Store, crawl: string): Promise<Manifest | undefined> {
  const bytes = await store.get(manifestKey(crawl));
  const manifest = bytes && (JSON.parse(Buffer.from(bytes).toString()) as Manifest);
  if (manifest) assertReadable('index', manifest.format, `The index of the archive of ${crawl}`);
  return manifest;
}

export async function hasFinalIndex(store: Store, crawl: string): Promise<boolean> {
  return (await readManifest(store, crawl))?.isFinal === true;
}

/** `entries` are by keys in hex. The manifest goes last, and an earlier index stays whole for whoever is reading it. */
export async function writeIndex(
  { store, clock }: Pick<Ports, 'store' | 'clock'>,
  crawl: string,
  entries: ReadonlyMap<string, IndexEntry>,
  kind: Pick<Manifest, 'isFinal' | 'isImported'>,
): Promise<void> {
  const blocks = Array.from({ length: Math.ceil((entries.size + 1) / BLOCK_ENTRIES) }, (): unknown[] => []);
  for (const entry of entries) blocks[blockOf(entry[0], blocks.length)]!.push(entry);
  const members = blocks.map((block) => gzipSync(JSON.stringify(block), { level: 1 }));
  const offsets = [0];
  for (const { length } of members) offsets.push(offsets.at(-1)! + length);
  const key = archivePrefix(crawl, 'index') + uniqueToken(clock);
  await store.put(key, Buffer.concat(members));
  const manifest: Manifest = { format: FORMATS.index, key, offsets, ...kind };
  await store.put(manifestKey(crawl), Buffer.from(JSON.stringify(manifest)));
}

/** Finds a request's record in a crawl's archive. Each worker reads only the blocks that it needs. */
export class RecordIndex {
  readonly #store: Store;
  readonly #manifest: Manifest;
  readonly #blocks = new Cache<Promise<Map<string, IndexEntry>> | undefined>(CACHED_BLOCKS);

  private constructor(store: Store, manifest: Manifest) {
    this.#store = store;
    this.#manifest = manifest;
  }

  /** Undefined if the archive has no index. */
  static async open(store: Store, crawl: string): Promise<RecordIndex | undefined> {
    const manifest = await readManifest(store, crawl);
    return manifest && new RecordIndex(store, manifest);
  }

  async #read(block: number): Promise<Map<string, IndexEntry>> {
    const { key, offsets } = this.#manifest;
    const range = { offset: offsets[block]!, length: offsets[block + 1]! - offsets[block]! };
    const text = gunzipSync(await readBody(this.#store, { key, range })).toString();
    return new Map(JSON.parse(text) as [string, IndexEntry][]);
  }

  get isImported(): boolean {
    return this.#manifest.isImported;
  }

  async find(key: string): Promise<IndexEntry | undefined> {
    const block = blockOf(key, this.#manifest.offsets.length - 1);
    let entries = this.#blocks.get(String(block));
    if (!entries) {
      entries = this.#read(block);
      this.#blocks.set(String(block), entries);
      entries.catch(() => this.#blocks.set(String(block), undefined));
    }
    return (await entries).get(key);
  }
}

export function noIndex(crawl: string): RequestError {
  return new RequestError('no archive', `The archive of ${crawl} has no index. Run "dragline reparse ${crawl}".`);
}
