import { toError } from '../../base/errors.ts';
import { PortError } from '../../model/request/errors.ts';
import { sleep } from '../../ports/clock.ts';
import type { CrawlContext } from '../../worker/context.ts';
import { mergePace, updateHost } from '../host-state.ts';
import { LEASE_MS, refusedUntil, withoutExpired } from '../leases.ts';
import { Pacer } from '../pacer.ts';

/** How often a process looks for other crawls, and at the entries of the hosts that it shares with them. */
const LOOK_MS = 100;
/** How long a crawl keeps a host for which another is waiting. */
const TURN_MS = 1000;

/**
 * Shares hosts among the crawls that run in one folder, each in its own process. They take turns: a crawl starts
 * downloads only while it has the host's lease, and gives it up with none under way. With no company, no lease is taken.
 */
export class HostTurns {
  readonly #ctx: CrawlContext;
  readonly #hasCompany: () => boolean;
  /** The hosts in use, each with the time at which this crawl's turn began, if it has. */
  readonly #inUse = new Map<Pacer, number | undefined>();
  /** Crawls that were running when this one began have noticed it by then, and taken leases on their hosts. */
  readonly #noticedAt: number;
  #isShared: boolean;
  #lookedAt = 0;
  #isLooking = false;
  #failure: unknown;

  constructor(ctx: CrawlContext, hasCompany: () => boolean) {
    this.#ctx = ctx;
    this.#hasCompany = hasCompany;
    this.#isShared = hasCompany();
    this.#noticedAt = this.#isShared ? ctx.ports.clock.now() + 3 * LOOK_MS : 0;
  }

  /** Call it before each request goes to the pacer, which is then held back until this crawl's turn. */
  want(pacer: Pacer): void {
    if (this.#failure) throw new PortError(toError(this.#failure).message);
    this.#lookForCompany();
    if (this.#inUse.has(pacer)) return;
    this.#inUse.set(pacer, undefined);
    pacer.isHeldBack = this.#isShared;
    // Until it noticed this crawl, another may have sent to the host and left no word.
    pacer.pace.lastAt = Math.max(pacer.pace.lastAt, this.#noticedAt);
    if (!this.#isLooking) void this.#keepLooking();
  }

  /** Gives up the leases. */
  async close(): Promise<void> {
    const leased = [...this.#inUse].filter(([, since]) => since !== undefined);
    this.#inUse.clear();
    for (const [pacer] of leased) await this.#negotiate(pacer, false);
  }

  #lookForCompany(): void {
    const now = this.#ctx.ports.clock.now();
    if (now < this.#lookedAt + LOOK_MS) return;
    this.#lookedAt = now;
    if (this.#isShared === this.#hasCompany()) return;
    this.#isShared = !this.#isShared;
    for (const pacer of this.#inUse.keys()) {
      // A crawl that was killed may have sent a request at its last moment.
      if (pacer.isHeldBack) pacer.pace.lastAt = now;
      pacer.isHeldBack = this.#isShared;
      pacer.advance();
    }
  }

  async #keepLooking(): Promise<void> {
    this.#isLooking = true;
    while (this.#inUse.size > 0) {
      await sleep(this.#ctx.ports.clock, LOOK_MS);
      for (const pacer of this.#inUse.keys()) {
        try {
          this.#lookForCompany();
          if (this.#isShared) await this.#negotiate(pacer, pacer.waiting > 0);
        } catch (error) {
          // Those that wait are turned away, and the next request reports it.
          [this.#failure, pacer.slots] = [error, 0];
        }
        pacer.advance();
        const isLeased = this.#isShared && this.#inUse.get(pacer) !== undefined;
        if (pacer.active + pacer.waiting === 0 && !isLeased) this.#inUse.delete(pacer);
      }
    }
    this.#isLooking = false;
  }

  /** Takes, renews or gives up the host's lease, or stands in line for it. */
  async #negotiate(pacer: Pacer, isWanted: boolean): Promise<void> {
    const { ports, context } = this.#ctx;
    const id = context.crawlId;
    const now = ports.clock.now();
    const since = this.#inUse.get(pacer) ?? now;
    const { leases, line } = await updateHost(ports, pacer.host, (stored) => {
      const state = withoutExpired(stored, now);
      const pace = (pacer.pace = mergePace(state.pace, pacer.pace));
      const own = state.leases.find((lease) => lease.id === id);
      const others = state.leases.filter((lease) => lease !== own);
      const line = state.line.filter((ticket) => ticket !== id);
      const isGranted = own
        ? line.length === 0 || now < since + TURN_MS
        : now >= this.#noticedAt &&
          refusedUntil(state, { id, ticket: id, limit: 1, delayMs: 1, slots: 1 }, now) === undefined;
      if (pacer.active > 0 || (isWanted && isGranted)) {
        if (own && own.until > now + LEASE_MS / 2) return undefined;
        const lease = {
          id,
          crawl: id,
          slots: 1,
          limit: 1,
          until: now + LEASE_MS,
          isPaced: true,
          drains: false,
          holds: [],
        };
        // Whoever was first in line and let the host stand free has lost that place.
        return { ...state, leases: [...others, lease], line: own || state.line[0] === id ? line : line.slice(1) };
      }
      if (!own && isWanted === state.line.includes(id)) return undefined;
      pacer.isHeldBack = true;
      return { pace, leases: others, line: isWanted ? [...line, id] : line, freedAt: own ? now : state.freedAt };
    });
    const hasLease = leases.some((lease) => lease.id === id && lease.until > now);
    if (this.#inUse.has(pacer)) this.#inUse.set(pacer, hasLease ? since : undefined);
    pacer.isHeldBack = !hasLease || (line.length > 0 && now >= since + TURN_MS);
  }
}
