import { slices } from '../base/collections.ts';
import { allFinished, Semaphore } from '../base/concurrency.ts';
import { sha1 } from '../base/hash.ts';
import type { ChunkJob, Job, PageJob } from '../protocol/jobs.ts';
import { workPrefix } from '../protocol/partitions.ts';
import type { Run } from './run.ts';

/** As many claims as one invocation makes in a second or two. */
export const CHUNK_SIZE = 500;

const PUTS_AT_ONCE = 16;

/** Keyed by owner and content, so that making it again after a crash gives the same row. */
async function storeChunk(run: Run, owner: string, children: readonly PageJob[]): Promise<ChunkJob> {
  const text = JSON.stringify(children);
  const id = sha1(owner, 'chunk', text);
  const key = workPrefix(run.crawl.id) + id;
  await run.ports.store.put(key, Buffer.from(text));
  return { kind: 'chunk', id, owner, key, size: children.length };
}

export function storeChunks(run: Run, children: readonly PageJob[]): Promise<ChunkJob[]> {
  const puts = new Semaphore(PUTS_AT_ONCE);
  return allFinished(
    slices(children, CHUNK_SIZE).map((slice) => puts.run(() => storeChunk(run, slice[0]!.owner, slice))),
  );
}

/** One job's children themselves, or chunks of them if they are very many. */
export async function chunked(run: Run, children: readonly PageJob[]): Promise<readonly Job[]> {
  if (children.length <= CHUNK_SIZE) return children;
  const seen = new Set<string>();
  const distinct = children.filter(({ id }) => !seen.has(id) && seen.add(id));
  run.tally.inc('dropped/duplicate', children.length - distinct.length);
  return distinct.length <= CHUNK_SIZE ? distinct : storeChunks(run, distinct);
}

/** Reads what `storeChunks`, or seeding, put in the store. */
export async function loadList<T>(run: Run, key: string): Promise<T[]> {
  const bytes = await run.ports.store.get(key);
  if (!bytes) throw new Error(`${key} is missing from the store.`);
  return JSON.parse(new TextDecoder().decode(bytes)) as T[];
}
