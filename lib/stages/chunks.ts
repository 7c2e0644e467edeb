import { slices } from '../base/collections.ts';
import { sha1 } from '../base/hash.ts';
import type { ChunkJob, Job, PageJob } from '../protocol/jobs.ts';
import { workPrefix } from '../protocol/partitions.ts';
import type { Run } from './run.ts';

/** As many claims as one invocation makes in a second or two. */
export const CHUNK_SIZE = 500;

/** Keyed by parent and content, so that making it again after a crash gives the same row. */
export async function storeChunk(run: Run, parent: Job, children: readonly PageJob[]): Promise<ChunkJob> {
  const text = JSON.stringify(children);
  const id = sha1(parent.id, 'chunk', text);
  const key = workPrefix(run.crawl.id) + id;
  await run.ports.store.put(key, Buffer.from(text));
  return { kind: 'chunk', id, owner: parent.id, key };
}

/** The children themselves, or chunks of them if they are very many. */
export async function chunked(run: Run, parent: Job, children: readonly PageJob[]): Promise<readonly Job[]> {
  if (children.length <= CHUNK_SIZE || run.crawl.stopping) return children;
  const seen = new Set<string>();
  const distinct = children.filter(({ id }) => !seen.has(id) && seen.add(id));
  run.tally.inc('dropped/duplicate', children.length - distinct.length);
  if (distinct.length <= CHUNK_SIZE) return distinct;
  const chunks: ChunkJob[] = [];
  for (const slice of slices(distinct, CHUNK_SIZE)) chunks.push(await storeChunk(run, parent, slice));
  return chunks;
}

/** Reads what `storeChunk`, or seeding, put in the store. */
export async function loadList<T>(run: Run, key: string): Promise<T[]> {
  const bytes = await run.ports.store.get(key);
  if (!bytes) throw new Error(`${key} is missing from the store.`);
  return JSON.parse(new TextDecoder().decode(bytes)) as T[];
}
