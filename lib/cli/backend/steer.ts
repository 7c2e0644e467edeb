import { UsageError } from '../../base/errors.ts';
import type { Crawl } from '../../model/crawl.ts';
import { listActive } from '../../state/crawls.ts';
import { commandLine } from '../output/wording.ts';
import { type Backend, findCrawl } from './backend.ts';

/** The crawl with this id, or with none the only one that is open: to pick among several could steer the wrong one. */
export async function crawlToSteer(backend: Backend, id: string | undefined): Promise<Crawl> {
  if (id !== undefined) return findCrawl(backend, id);
  const ids = (await listActive(backend.ports.ledger)).map((crawl) => crawl.id);
  if (ids.length === 0) throw new UsageError(`No crawl is open. "${commandLine(backend, 'crawls')}" lists them all.`);
  if (ids.length > 1)
    throw new UsageError(`${ids.length} crawls are open. Name one, such as ${ids.slice(0, 5).join(', ')}.`);
  return findCrawl(backend, ids[0]);
}
