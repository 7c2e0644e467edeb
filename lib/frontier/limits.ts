import { cached } from '../base/collections.ts';
import type { ResolvedSettings } from '../model/settings/settings.ts';
import { namesOf, parseHost } from '../model/web/host-name.ts';
import type { CrawlContext } from '../worker/context.ts';
import { readThrottle, type Throttle } from './throttle.ts';

type Slot = ResolvedSettings['downloadSlots'][string];

const CACHED_HOSTS = 5000;
/** How long a change made by `dragline throttle` can go unseen. */
const REFRESH_MS = 1000;

/** What one crawl allows one host, AutoThrottle aside. */
export class HostLimits {
  /** From robots.txt. Nothing that the user sets goes below it. */
  crawlDelayMs = 0;
  readonly #ctx: CrawlContext;
  readonly #host: string;
  readonly #slot: Slot;
  #throttle: Throttle = {};
  #staleAt = 0;

  constructor(ctx: CrawlContext, host: string, slot: Slot) {
    this.#ctx = ctx;
    this.#host = host;
    this.#slot = slot;
  }

  get concurrency(): number {
    return this.#throttle.concurrency ?? this.#slot.concurrency ?? this.#ctx.settings.concurrentRequestsPerDomain;
  }

  get delayMs(): number {
    const seconds = this.#throttle.delay ?? this.#slot.delay ?? this.#ctx.settings.downloadDelay;
    return Math.max(seconds * 1000, this.crawlDelayMs);
  }

  get hasJitter(): boolean {
    return this.#slot.randomizeDelay ?? this.#ctx.settings.randomizeDownloadDelay;
  }

  get isStale(): boolean {
    return this.#ctx.ports.clock.now() >= this.#staleAt;
  }

  async refresh(): Promise<void> {
    if (!this.isStale) return;
    const { ledger, clock } = this.#ctx.ports;
    this.#throttle = await readThrottle(ledger, this.#host);
    this.#staleAt = clock.now() + REFRESH_MS;
  }
}

/** Gives each host's limits for one crawl. */
export function hostLimits(ctx: CrawlContext): (host: string) => HostLimits {
  const slots = new Map(Object.entries(ctx.settings.downloadSlots).map(([host, slot]) => [parseHost(host), slot]));
  return cached(CACHED_HOSTS, (host) => {
    const slot = namesOf(host).reduceRight<Slot>((merged, name) => ({ ...merged, ...slots.get(name) }), {});
    return new HostLimits(ctx, host, slot);
  });
}
