import { slices } from '../../base/collections.ts';
import { mapLimited } from '../../base/concurrency.ts';
import { sha1 } from '../../base/hash.ts';
import type { ChunkJob, Job, PageJob } from '../../model/jobs.ts';
import { byPriority } from '../../model/request/priority.ts';
import { readBody } from '../../ports/store.ts';
import { workPrefix } from '../../state/partitions.ts';
import type { BatchContext } from '../../worker/context.ts';

/** As many claims as one invocation makes in a second or two. */
export const CHUNK_SIZE = 500;

const PUTS_AT_ONCE = 16;

/** Each is keyed by its owner and content, so that making it again after a crash gives the same row. */
export function storeChunks(batch: BatchContext, children: readonly PageJob[]): Promise<ChunkJob[]> {
  return mapLimited(slices(byPriority(children), CHUNK_SIZE), PUTS_AT_ONCE, async (slice) => {
    const [{ owner, priority }, text] = [slice[0]!, JSON.stringify(slice)];
    const id = sha1(owner, 'chunk', text);
    const key = workPrefix(batch.crawl.id) + id;
    await batch.ports.store.put(key, Buffer.from(text));
    return { kind: 'chunk', id, owner, key, size: slice.length, priority };
  });
}

/** One job's children themselves, or chunks of them if they are very many. */
export async function chunked(batch: BatchContext, children: readonly PageJob[]): Promise<readonly Job[]> {
  if (children.length <= CHUNK_SIZE) return children;
  const seen = new Set<string>();
  const distinct = children.filter(({ id }) => !seen.has(id) && seen.add(id));
  batch.tally.inc('dropped/duplicate', children.length - distinct.length);
  return distinct.length <= CHUNK_SIZE ? distinct : storeChunks(batch, distinct);
}

/** Reads what `storeChunks`, or seeding, put in the store. */
export async function loadList<T>(batch: BatchContext, key: string): Promise<T[]> {
  return JSON.parse(new TextDecoder().decode(await readBody(batch.ports.store, { key }))) as T[];
}
