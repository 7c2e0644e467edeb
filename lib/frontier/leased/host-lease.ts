import { sleep, uniqueToken } from '../../ports/clock.ts';
import { readCrawl } from '../../state/crawls.ts';
import type { BatchContext } from '../../worker/context.ts';
import { ALARM_STEP_MS, setAlarm } from '../alarms.ts';
import { freeAt, type HostState, type Lease, mergePace, readHost, updateHost } from '../host-state.ts';
import { inLane } from '../lanes.ts';
import {
  type Claim,
  inLine,
  isOpen,
  LEASE_MS,
  refusedUntil,
  RESERVED_MS,
  slotsFor,
  withoutExpired,
} from '../leases.ts';
import { Pacer } from '../pacer.ts';

export const RENEWAL_MS = 2000;
const POLL_MS = 500;
/** Marks the ticket of a batch that asks again by itself, and so needs no wake-up. Crawl ids hold no `#`. */
const POLLING = '#polling';

/**
 * One batch's use of one host, under a lease in the host's entry.
 *
 * A host that has a delay is paced by one worker at a time, in memory and from the real time of each send. Slots booked
 * ahead by many workers would bunch up whenever one of them ran late.
 */
export class HostLease {
  readonly pacer: Pacer;
  /** Whether it takes the crawl's parked requests. */
  drains = false;
  /** The parked entries that other leases have in hand. */
  heldElsewhere: readonly string[] = [];
  /** Whether it may still start downloads. */
  isOpen = false;
  readonly #batch: BatchContext;
  readonly #id: string;
  /** What stands for the crawl in the host's line, and in its leases. */
  readonly #ticket: string;
  readonly #ownRequests: () => number;
  #endsAt: number;
  #savedPause = 0;
  #slots = 0;
  #isPolling = false;

  constructor(batch: BatchContext, host: string, endsAt: number, ownRequests = (): number => 0) {
    this.#ownRequests = ownRequests;
    this.#batch = batch;
    this.#ticket = inLane(batch, batch.crawl.id);
    this.#id = uniqueToken(batch.ports.clock);
    this.#endsAt = endsAt;
    this.pacer = new Pacer(batch, host);
    this.pacer.slots = 0;
  }

  /** The other workers have yet to hear of a pause, or of a delay. */
  get hasNews(): boolean {
    const { pace, isSole, delayMs } = this.pacer;
    return pace.pausedUntil > this.#savedPause || (this.isOpen && !isSole && delayMs > 0);
  }

  /** Whether another worker may be downloading from the host while this one starts downloads. */
  get isSharing(): boolean {
    return this.isOpen && this.#slots < this.pacer.limits.concurrency;
  }

  /** Takes in a pause that another worker was asked for. */
  async listen(): Promise<void> {
    const { pacer } = this;
    const { pausedUntil } = (await readHost(this.#batch.ports.ledger, pacer.host)).pace;
    if (pausedUntil <= pacer.pace.pausedUntil) return;
    pacer.pace.pausedUntil = this.#savedPause = pausedUntil;
    pacer.advance();
  }

  #claim(ticket = this.#ticket): Claim {
    const { limits, delayMs } = this.pacer;
    return { id: this.#id, ticket, limit: limits.concurrency, delayMs, slots: this.#batch.settings.concurrentRequests };
  }

  #update(change: (state: HostState, now: number) => HostState | undefined): Promise<HostState> {
    const { ports } = this.#batch;
    return updateHost(ports, this.pacer.host, (stored) => {
      const now = ports.clock.now();
      const state = withoutExpired(stored, now);
      this.pacer.pace = mergePace(state.pace, this.pacer.pace);
      return change({ ...state, pace: { ...this.pacer.pace } }, now);
    });
  }

  /** The state with this turn's lease as an open one. A crawl's place in the line tells that it has parked requests. */
  #withLease(state: HostState, now: number, slots: number, mustDrain: boolean, holds: readonly string[]): HostState {
    const crawl = this.#ticket;
    const others = state.leases.filter(({ id }) => id !== this.#id);
    const drains =
      !this.#isPolling &&
      (mustDrain || state.line.includes(crawl)) &&
      !others.some((lease) => lease.crawl === crawl && lease.drains);
    // Where one worker cannot use the whole host, it leaves to the others what its batch is too small for.
    const isShared = !drains && this.pacer.limits.concurrency > this.#batch.settings.concurrentRequests;
    if (isShared) slots = Math.min(slots, Math.max(this.#ownRequests(), this.pacer.active, 1));
    const lease = { ...this.#lease(now, slots, holds), endsAt: this.#endsAt, drains };
    return { ...state, leases: [...others, lease], line: state.line.filter((ticket) => !drains || ticket !== crawl) };
  }

  #lease(now: number, slots: number, holds: readonly string[]): Lease {
    const { limit, delayMs } = this.#claim();
    const until = now + LEASE_MS;
    return {
      id: this.#id,
      crawl: this.#ticket,
      slots,
      limit,
      until,
      isPaced: delayMs > 0,
      drains: false,
      holds,
    };
  }

  #adopt({ leases, pace }: HostState, usable = Infinity): void {
    const { pacer } = this;
    const own = leases.find(({ id }) => id === this.#id);
    this.#savedPause = pace.pausedUntil;
    this.#slots = own?.slots ?? 0;
    this.isOpen = own !== undefined && isOpen(own);
    this.drains = own?.drains ?? false;
    this.heldElsewhere = leases.flatMap(({ id, holds }) => (id === this.#id ? [] : holds));
    pacer.slots = this.isOpen ? Math.min(this.#slots, usable) : 0;
    pacer.isSole = own?.isPaced ?? false;
    // Should a renewal hang, downloads stop before the lease does.
    pacer.openUntil = Math.min(this.#endsAt, (own?.until ?? 0) - RENEWAL_MS);
    pacer.advance();
  }

  /** Tries for a lease. With `pollUntil` it stands in line and keeps trying. */
  async begin(mustDrain: boolean, pollUntil?: number): Promise<void> {
    const { ports } = this.#batch;
    this.#isPolling = pollUntil !== undefined;
    const ticket = this.#isPolling ? this.#ticket + POLLING : this.#ticket;
    await this.pacer.limits.refresh();
    for (;;) {
      const state = await this.#update((state, now) => {
        const claim = this.#claim(ticket);
        if (refusedUntil(state, claim, now) !== undefined) {
          return pollUntil === undefined || state.line.includes(ticket) ? undefined : inLine(state, ticket);
        }
        // Whoever was first in line and let the host stand free has lost that place.
        const line = state.line.filter((other, place) => other === this.#ticket || (place > 0 && other !== ticket));
        return this.#withLease({ ...state, line }, now, slotsFor(state, claim), mustDrain, []);
      });
      this.#adopt(state);
      const nextAt = Math.max(ports.clock.now() + POLL_MS, this.pacer.freeAt - ALARM_STEP_MS);
      if (this.isOpen || pollUntil === undefined || nextAt > pollUntil) return;
      await sleep(ports.clock, nextAt - ports.clock.now());
    }
  }

  /** Extends an open lease, to as many slots as are now free. */
  async renew(holds: readonly string[]): Promise<void> {
    const { ports, crawl } = this.#batch;
    await this.pacer.limits.refresh();
    let usable = 0;
    const state = await this.#update((state, now) => {
      const isLost = !state.leases.some(({ id }) => id === this.#id);
      usable = isLost ? 0 : slotsFor(state, this.#claim());
      // Downloads may start while this is written, so a smaller share takes effect before it is given up.
      this.pacer.slots = Math.min(this.pacer.slots, usable);
      return this.#withLease(state, now, Math.max(usable, this.pacer.active), this.drains, holds);
    });
    this.#adopt(state, usable);
    const current = await readCrawl(ports.ledger, crawl.id);
    if (!current || current.paused || current.stopping) this.close();
  }

  /** It takes effect at the next renewal. */
  endWithin(ms: number): void {
    this.#endsAt = Math.min(this.#endsAt, this.#batch.ports.clock.now() + ms);
  }

  /** Starts no more downloads, and turns away those that wait. */
  close(): void {
    this.isOpen = false;
    this.pacer.slots = 0;
    this.pacer.advance();
  }

  /**
   * Gives up all but the slots and entries still in use, and wakes the first in line.
   * With `backAt`, the crawl has more parked requests and joins the line.
   */
  async giveUp(holds: readonly string[], backAt?: number): Promise<void> {
    const batch = this.#batch;
    const { host, active } = this.pacer;
    const isFreeing = active < this.#slots || this.drains || backAt !== undefined;
    const state = await this.#update((state, now) => {
      const others = state.leases.filter(({ id }) => id !== this.#id);
      const leases = active + holds.length > 0 ? [...others, this.#lease(now, active, holds)] : others;
      const next = { ...state, leases, freedAt: isFreeing ? now : state.freedAt };
      return backAt === undefined ? next : inLine(next, this.#ticket);
    });
    this.#adopt(state);
    const [first] = state.line;
    const at = freeAt(state.pace) - ALARM_STEP_MS;
    if (first === this.#ticket) return isFreeing ? setAlarm(batch, first, host, Math.max(at, backAt ?? 0)) : undefined;
    if (isFreeing && first !== undefined && !first.endsWith(POLLING)) await setAlarm(batch, first, host, at);
    if (backAt === undefined) return;
    const reservedUntil = Math.max(batch.ports.clock.now(), freeAt(state.pace)) + RESERVED_MS;
    await setAlarm(batch, this.#ticket, host, Math.max(reservedUntil, backAt));
  }

  /** Puts the crawl in line, and gives the time at which to try again if nobody wakes it. */
  async queue(): Promise<number> {
    const id = this.#ticket;
    let at = 0;
    await this.#update((state, now) => {
      // With slots to spare beside a lease that drains, that lease finds the parked requests.
      const isDrained = state.leases.some((lease) => lease.crawl === id && lease.drains);
      at = refusedUntil(state, this.#claim(), now) ?? now + (isDrained ? RESERVED_MS : 0);
      return state.line.includes(id) ? undefined : inLine(state, id);
    });
    return at;
  }
}
