import { cached } from '../../base/collections.ts';
import { HOST_DOWN } from '../../model/jobs.ts';
import { RequestError, throughPort } from '../../model/request/errors.ts';
import { updateCrawl } from '../../state/crawls.ts';
import { readEntry, updateEntry } from '../../state/entries.ts';
import type { CrawlContext } from '../../worker/context.ts';
import { recheckAt, Wait } from '../../worker/frontier.ts';
import { type GoodUrl, goodUrlKey, type Outage, type Trouble, troubleKey } from './entries.ts';

const CACHED_ORIGINS = 5000;
/** How long a worker may go without hearing of an outage that another has found, or of its end. */
const REFRESH_MS = 1000;
/** The wait between probes doubles from the first to the longest. */
const WAIT_MS = { first: 1000, longest: 15_000, givenUp: 60_000 };
const LEAST_RECHECK_MS = 250;

/** What one worker knows of whether an origin is answering one crawl. Workers share it through the ledger. */
export class Health {
  readonly origin: string;
  outage: Outage | undefined;
  /** Failures since the last answer. */
  failures = 0;
  /** When the last of them was known, and when the latest request that got an answer was sent. */
  failedAt = 0;
  answeredAt = 0;
  /** The probe that is under way here. Other workers need no word of it, as the gate lets only a host's holder send. */
  probing: { readonly since: number; readonly ended: Promise<void> } | undefined;
  readonly #ctx: CrawlContext;
  #good: GoodUrl | undefined;
  #staleAt = 0;
  #refreshing: Promise<void> | undefined;

  constructor(ctx: CrawlContext, origin: string) {
    this.#ctx = ctx;
    this.origin = origin;
  }

  get isStale(): boolean {
    return this.#ctx.ports.clock.now() >= this.#staleAt;
  }

  refresh(): Promise<void> {
    const { ports, context } = this.#ctx;
    const before = this.outage;
    return (this.#refreshing ??= throughPort(readEntry<Trouble>(ports.ledger, troubleKey(context.crawlId, this.origin)))
      .then((entry) => {
        // This worker may have written it since the read began.
        if (this.outage === before) this.outage = entry?.value.outage;
        this.#staleAt = ports.clock.now() + REFRESH_MS;
      })
      .finally(() => (this.#refreshing = undefined)));
  }

  /** Why nothing may be sent now, if that is so. */
  obstacle(host: string): Wait | RequestError | undefined {
    if (!this.outage) return undefined;
    const { probeAt, since, cause, isGivenUp } = this.outage;
    const now = this.#ctx.ports.clock.now();
    if (this.probing) return new Wait(host, Math.max(recheckAt(this.probing.since, now), now + LEAST_RECHECK_MS));
    if (probeAt <= now) return undefined;
    if (!isGivenUp) return new Wait(host, probeAt);
    const time = new Date(since).toISOString();
    return new RequestError(HOST_DOWN, `${this.origin} has not answered since ${time} (${cause}).`);
  }

  /** Runs a probe, or joins the one that is under way. */
  probe(run: () => Promise<void>): Promise<void> {
    this.probing ??= { since: this.#ctx.ports.clock.now(), ended: run().finally(() => (this.probing = undefined)) };
    return this.probing.ended;
  }

  /** Undefined if the origin has never answered this crawl. */
  async goodUrl(): Promise<GoodUrl | undefined> {
    // Another worker may have had a page, which tells more than a refusal or a robots.txt does.
    if (this.#good?.isPage) return this.#good;
    const { ports, context } = this.#ctx;
    const stored = await throughPort(readEntry<GoodUrl>(ports.ledger, goodUrlKey(context.crawlId, this.origin)));
    return stored?.value.isPage ? stored.value : (this.#good ?? stored?.value);
  }

  /** The ledger hears of an origin's first answer and first page only, so a healthy crawl pays by the host. */
  noteGood(good: GoodUrl): Promise<void> | undefined {
    const known = this.#good;
    if (known?.isPage && !good.isPage) return undefined;
    this.#good = good;
    return known?.isPage === good.isPage ? undefined : this.#saveGood(good, known);
  }

  async #saveGood(good: GoodUrl, known: GoodUrl | undefined): Promise<void> {
    const { ports, context } = this.#ctx;
    const key = goodUrlKey(context.crawlId, this.origin);
    try {
      const [stored] = await throughPort(ports.ledger.get<GoodUrl>([key]));
      if (!stored || (good.isPage && !stored.value.isPage))
        await throughPort(ports.ledger.put([{ ...key, tag: 'answered', value: good }]));
    } catch (error) {
      this.#good = known;
      throw error;
    }
  }

  /** Gives the outage as it stood before, if the change was made. */
  async #update(change: (trouble: Trouble, now: number) => Trouble | undefined): Promise<Outage | undefined> {
    const { ports, context } = this.#ctx;
    let before: Outage | undefined;
    const updating = updateEntry<Trouble>(
      ports,
      troubleKey(context.crawlId, this.origin),
      (trouble = { outages: 0 }) => {
        const changed = change(trouble, ports.clock.now());
        before = changed && trouble.outage;
        return changed;
      },
    );
    this.outage = (await throughPort(updating))?.outage;
    return before;
  }

  /** Stops all requests, until a probe shows whether that was needed. */
  async suspect(since: number, cause: string): Promise<void> {
    const { ports, context } = this.#ctx;
    // First, as workers look for outages only in a crawl that has had one.
    await throughPort(
      updateCrawl(ports, context.crawlId, ({ hasOutages }) => (hasOutages ? undefined : { hasOutages: true })),
    );
    await this.#update((trouble) =>
      trouble.outage ? undefined : { ...trouble, outage: { since, cause, probes: 0, probeAt: 0 } },
    );
  }

  /** When the crawl gives up on this outage. */
  deadlineOf({ since }: Outage): number {
    return since + this.#ctx.settings.outageTimeout * 1000;
  }

  /** Only the failure of a URL that is known to be good can make the crawl give up. */
  async probeFailed(cause: string, wasGoodUrl: boolean): Promise<void> {
    const { context, settings, spiderTally } = this.#ctx;
    const before = await this.#update(({ outage, outages, gaveUp }, now) => {
      // The probes of several lanes count as one.
      if (!outage || outage.probeAt > now) return undefined;
      const { since, probes } = outage;
      const leftMs = this.deadlineOf(outage) - now;
      const isGivenUp = outage.isGivenUp || (wasGoodUrl && leftMs <= 0 && probes > 0);
      const waitMs = isGivenUp
        ? WAIT_MS.givenUp
        : Math.min(WAIT_MS.first * 2 ** probes, WAIT_MS.longest, Math.max(leftMs, WAIT_MS.first));
      return {
        outage: { since, cause, probes: probes + 1, probeAt: now + waitMs, isGivenUp },
        outages: probes === 0 ? outages + 1 : outages,
        gaveUp: isGivenUp ? cause : gaveUp,
      };
    });
    const limit = `${settings.outageTimeout} s (OUTAGE_TIMEOUT)`;
    if (before?.probes === 0) {
      spiderTally.inc('host_outages');
      context.log.warning(`${this.origin} has stopped answering (${cause}). Its requests wait for up to ${limit}.`);
    } else if (before && !before.isGivenUp && this.outage?.isGivenUp) {
      context.log.error(`${this.origin} has not come back within ${limit}, so its requests fail.`);
    }
  }

  async probeAnswered(): Promise<void> {
    const { context, ports } = this.#ctx;
    const ended = await this.#update(({ outage, ...rest }) => outage && rest);
    if (!ended?.probes) return;
    context.log.info(`${this.origin} answers again, after ${Math.round((ports.clock.now() - ended.since) / 1000)} s.`);
  }
}

/** Gives each origin's health for one crawl. */
export function healthOf(ctx: CrawlContext): (origin: string) => Health {
  return cached(CACHED_ORIGINS, (origin) => new Health(ctx, origin));
}
