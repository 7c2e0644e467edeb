import { Cache } from '../../base/collections.ts';
import type { CrawlContext } from '../../worker/context.ts';
import type { HostGate } from '../../worker/frontier.ts';
import type { Pace } from '../host-state.ts';
import { gateTo, Pacer } from '../pacer.ts';

const CACHED_HOSTS = 5000;

/** Each host's last request and pause, for gates to share. */
export const newPaces = (): Cache<Pace> => new Cache(CACHED_HOSTS);

/** A gate for requests that are no crawl's jobs. It knows of no other process, and any number may wait at it. */
export function memoryGate(ctx: CrawlContext, paces = newPaces()): HostGate {
  const pacers = new Cache<Pacer>(CACHED_HOSTS);
  return gateTo((host) => {
    let pacer = pacers.get(host);
    if (!pacer) pacers.set(host, (pacer = new Pacer(ctx, host)));
    paces.set(host, (pacer.pace = paces.get(host) ?? pacer.pace));
    return pacer;
  });
}
