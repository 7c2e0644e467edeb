import type { Crawl } from '../../model/crawl.ts';
import { runningProcess } from '../../runtime/local/lock.ts';
import type { Backend } from './backend.ts';

/** `idle` is a local crawl that has not finished and that no process is running. */
export type CrawlState = 'running' | 'paused' | 'stopping' | 'idle' | 'succeeded' | 'failed';

export function stateOf(backend: Backend, crawl: Crawl): CrawlState {
  if (crawl.finish) return crawl.finish.problems.length > 0 ? 'failed' : 'succeeded';
  if (backend.stack === undefined && runningProcess(backend.ports.disk, crawl.id) === undefined) return 'idle';
  return crawl.stopping ? 'stopping' : crawl.paused ? 'paused' : 'running';
}

/** Whether a crawl has finished and nothing is still at work on its changes, which the user's next command may read. */
export function hasEnded(backend: Backend, { id, finish, changes, notified }: Crawl): boolean {
  if (!finish) return false;
  if (changes !== undefined || notified) return true;
  return backend.stack === undefined && runningProcess(backend.ports.disk, id) === undefined;
}
