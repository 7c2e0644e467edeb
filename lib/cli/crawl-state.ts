import { runningProcess } from '../local/lock.ts';
import type { Crawl } from '../protocol/crawls.ts';
import type { Backend } from './backend.ts';

/** `idle` is a local crawl that has not finished and that no process is running. */
export type CrawlState = 'running' | 'paused' | 'stopping' | 'idle' | 'succeeded' | 'failed';

export function stateOf(backend: Backend, crawl: Crawl): CrawlState {
  if (crawl.finish) return crawl.finish.problems.length > 0 ? 'failed' : 'succeeded';
  if (backend.stack === undefined && runningProcess(backend.ports.disk, crawl.id) === undefined) return 'idle';
  return crawl.stopping ? 'stopping' : crawl.paused ? 'paused' : 'running';
}
