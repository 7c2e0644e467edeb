import { Cache } from '../../base/collections.ts';
import type { CrawlContext } from '../../worker/context.ts';
import type { HostGate } from '../../worker/frontier.ts';
import { Gate, type Host } from '../gate.ts';
import type { Pace } from '../host-state.ts';
import { Pacer } from '../pacer.ts';

const CACHED_HOSTS = 5000;

/** Each host's last request and pause, for gates to share. */
export const newPaces = (): Cache<Pace> => new Cache(CACHED_HOSTS);

/** A gate for requests that are no crawl's jobs. It knows of no other process, and any number may wait at it. */
export function memoryGate(ctx: CrawlContext, paces = newPaces()): HostGate {
  const hosts = new Cache<Host>(CACHED_HOSTS);
  return new Gate((name) => {
    let host = hosts.get(name);
    if (!host)
      hosts.set(name, (host = { pacer: new Pacer(ctx, name), hasRoom: true, prepare: () => undefined, keep() {} }));
    const pace = paces.get(name);
    if (pace) host.pacer.pace = pace;
    else paces.set(name, host.pacer.pace);
    return host;
  });
}
