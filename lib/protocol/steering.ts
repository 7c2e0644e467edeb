import { uniqueToken } from '../ports/clock.ts';
import type { Ports } from '../ports/ports.ts';
import { type Crawl, updateCrawl } from './crawls.ts';

/** The fetch stage lets go of a paused crawl's requests, so a pause costs nothing however long it lasts. */
export function pauseCrawl(ports: Ports, id: string): Promise<Crawl> {
  return updateCrawl(ports, id, (crawl) => (crawl.finish || crawl.stopping ? undefined : { paused: true }));
}

function unpaused(ports: Ports, crawl: Crawl): Partial<Crawl> | undefined {
  return crawl.paused ? { paused: undefined, resend: uniqueToken(ports.clock) } : undefined;
}

/** The next sweep sends the open requests again. */
export function resumeCrawl(ports: Ports, id: string): Promise<Crawl> {
  return updateCrawl(ports, id, (crawl) => unpaused(ports, crawl));
}

/** Nothing more is scheduled, waiting requests settle as skipped, and the crawl finishes as usual. */
export function stopCrawl(ports: Ports, id: string, reason: string): Promise<Crawl> {
  return updateCrawl(ports, id, (crawl) =>
    crawl.finish || crawl.stopping ? undefined : { stopping: reason, ...unpaused(ports, crawl) },
  );
}
