import { gunzipSync, gzipSync } from 'node:zlib';
import { slices } from '../../base/collections.ts';
import { type ArchivedSeed, archivePrefix } from '../../model/archive.ts';
import { withoutLogin } from '../../model/request/credentials.ts';
import { readBody, type Store } from '../../ports/store.ts';

// Seeds are kept beside a crawl's pages, as a reparse starts from them long after the crawl's working state has gone.

/** Each seed is expanded on its own, so more than this many are made one. */
const MAX_SEEDS = 50;
const READS_AT_ONCE = 32;

const listKey = (crawl: string): string => `${archivePrefix(crawl, 'index')}seeds.json.gz`;

export function archiveSeed(store: Store, crawl: string, { id, urls }: ArchivedSeed): Promise<void> {
  const seed = { id, urls: urls?.map((one) => ({ ...one, url: withoutLogin(one.url) })) };
  return store.put(`${archivePrefix(crawl, 'seeds')}${seed.id}.json`, Buffer.from(JSON.stringify(seed)));
}

/** The seeds that these crawls ran. */
export async function gatherSeeds(store: Store, crawls: readonly string[]): Promise<ArchivedSeed[]> {
  const keys: string[] = [];
  for (const crawl of crawls) for await (const key of store.list(archivePrefix(crawl, 'seeds'))) keys.push(key);
  const byId = new Map<string, ArchivedSeed>();
  for (const slice of slices(keys, READS_AT_ONCE)) {
    for (const bytes of await Promise.all(slice.map((key) => readBody(store, { key })))) {
      const seed = JSON.parse(Buffer.from(bytes).toString()) as ArchivedSeed;
      byId.set(seed.id, seed);
    }
  }
  const seeds = [...byId.values()];
  const listed = seeds.filter(({ urls }) => urls);
  if (listed.length <= MAX_SEEDS) return seeds;
  return [...seeds.filter(({ urls }) => !urls), { id: listed[0]!.id, urls: listed.flatMap(({ urls }) => urls!) }];
}

/** Sets what a replay of this crawl's archive starts from. */
export function writeReplaySeeds(store: Store, crawl: string, seeds: readonly ArchivedSeed[]): Promise<void> {
  return store.put(listKey(crawl), gzipSync(JSON.stringify(seeds)));
}

export async function readReplaySeeds(store: Store, crawl: string): Promise<ArchivedSeed[]> {
  const bytes = await store.get(listKey(crawl));
  return bytes ? (JSON.parse(gunzipSync(bytes).toString()) as ArchivedSeed[]) : [];
}
