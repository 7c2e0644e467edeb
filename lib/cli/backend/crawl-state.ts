import type { Crawl } from '../../model/crawl.ts';
import { runningProcess } from '../../runtime/local/lock.ts';
import { hasEnded } from '../output/summary.ts';
import type { Backend } from './backend.ts';

/** `idle` is a local crawl that has not ended and that no process is running. */
export type CrawlState = 'running' | 'paused' | 'stopping' | 'idle' | 'succeeded' | 'failed';

export function stateOf(backend: Backend, crawl: Crawl): CrawlState {
  if (hasEnded(crawl)) return crawl.finish!.problems.length > 0 ? 'failed' : 'succeeded';
  if (backend.stack === undefined && runningProcess(backend.ports.disk, crawl.id) === undefined) return 'idle';
  return crawl.stopping ? 'stopping' : crawl.paused ? 'paused' : 'running';
}
