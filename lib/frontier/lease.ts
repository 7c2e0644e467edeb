import { uniqueToken } from '../ports/clock.ts';
import type { CrawlContext } from '../worker/context.ts';
import { PATIENCE_MS } from '../worker/frontier.ts';
import { ALARM_STEP_MS, setAlarm } from './alarms.ts';
import { freeAt, type Holder, type HostState, updateHost } from './host-state.ts';
import type { Pacer } from './pacer.ts';
import { marked, slotCount } from './roles.ts';

/** A lease lasts this long, or to the end of its turn and `MARGIN_MS` more. It is renewed when only that is left. */
const LEASE_MS = 10_000;
const MARGIN_MS = 6000;
export const RENEWAL_MS = 2000;
/** How long a free host is kept for the first in line. */
const RESERVED_MS = 3000;
/** When to look again at a host whose slots are all taken by downloads that outlast their turn. */
const STRAGGLERS_MS = 5000;
/** Marks the ticket of one that asks again by itself, and so needs no wake-up. */
const POLLING = '#polling';

/** When to be woken for a start. A wake-up may come a step late, and a long delay can spare that. Waiting is billed. */
function wakeTime(startAt: number, delayMs: number): number {
  return startAt - Math.max(0, ALARM_STEP_MS - delayMs / 10);
}

const isOpen = ({ endsAt }: Holder): boolean => endsAt !== undefined;

/** Drops the holders that died. Any of them may have sent a request at its last moment. */
function living({ leases, pace, line, freedAt }: HostState, now: number): HostState {
  const endedAt = Math.max(0, ...leases.map(({ until }) => (until <= now ? until : 0)));
  return {
    leases: leases.filter(({ until }) => until > now),
    pace: { ...pace, lastAt: Math.max(pace.lastAt, endedAt) },
    line,
    freedAt: Math.max(freedAt, endedAt),
  };
}

/** The line with or without a ticket, or itself if it is so already. */
function standing(line: readonly string[], ticket: string, stands: boolean): readonly string[] {
  if (stands === line.includes(ticket)) return line;
  return stands ? [...line, ticket] : line.filter((other) => other !== ticket);
}

/**
 * Says who holds a host, so that the holder's pacer can keep its limits in memory. Starts that many workers booked ahead
 * would bunch up whenever one of them ran late.
 *
 * A host that allows more downloads than one worker makes is several lanes, each held whole. One with a delay is one.
 * A lease that has closed still counts its downloads that are under way, so the next holder need not wait for them.
 */
export class Lease {
  /** Whether it may start downloads. */
  isOpen = false;
  /** Whether the host's entry has it, as a holder or as one that polls. */
  isListed = false;
  /** Whether another crawl is in line. */
  isAwaited = false;
  hasFreeLane = false;
  /** It has used up its crawl's wake-up or place in line, and so answers for the parked requests. */
  drains = false;
  /** The sort keys of the parked entries that it has in hand, and that other holders have. */
  readonly holds = new Set<string>();
  heldElsewhere: readonly string[] = [];
  readonly #ctx: CrawlContext;
  readonly #pacer: Pacer;
  readonly #mayDrain: boolean;
  /** What stands for the crawl in the host's line. */
  readonly #ticket: string;
  readonly #id: string;
  #isPolling = false;

  constructor(ctx: CrawlContext, pacer: Pacer, mayDrain = false) {
    this.#ctx = ctx;
    this.#pacer = pacer;
    this.#mayDrain = mayDrain;
    this.#ticket = marked(ctx, ctx.context.crawlId);
    this.#id = uniqueToken(ctx.ports.clock);
    pacer.slots = 0;
  }

  get lanes(): number {
    const { limits, delayMs } = this.#pacer;
    return delayMs > 0 ? 1 : Math.ceil(limits.concurrency / slotCount(this.#ctx));
  }

  /** Starts no more downloads. Others learn of it by `negotiate`. */
  close(): void {
    this.isOpen = false;
    this.#pacer.slots = 0;
    this.#pacer.advance();
  }

  /** A lane's slots, less those that others' last downloads still take. None if every lane is held. */
  #slotsBeside(others: readonly Holder[]): number {
    const open = others.filter(isOpen);
    if (open.length >= Math.min(this.lanes, ...open.map(({ lanes = 1 }) => lanes))) return 0;
    const limit = Math.min(this.#pacer.limits.concurrency, ...others.map(({ limit }) => limit));
    const left = others.reduce((left, { slots }) => left - slots, limit);
    return Math.max(0, Math.min(left, slotCount(this.#ctx)));
  }

  /** When a lane is worth asking for again, or undefined if one can be had now. */
  #refusedUntil({ pace, leases, line, freedAt }: HostState, ticket: string): number | undefined {
    const now = this.#ctx.ports.clock.now();
    const startAt = freeAt(pace, this.#pacer.delayMs);
    if (startAt > now + PATIENCE_MS) return wakeTime(startAt, this.#pacer.delayMs);
    // These two are fall-backs: whoever lets go wakes the first in line.
    if (this.#slotsBeside(leases.filter(({ id }) => id !== this.#id)) === 0) {
      const endsAt = Math.min(...leases.map((lease) => lease.endsAt ?? Infinity));
      return endsAt === Infinity ? now + STRAGGLERS_MS : Math.max(endsAt, now) + RESERVED_MS;
    }
    const reservedUntil = Math.max(freedAt, freeAt(pace)) + RESERVED_MS;
    const [first = ticket] = line;
    return first !== ticket && first !== this.#ticket && now < reservedUntil ? reservedUntil : undefined;
  }

  /**
   * Brings the host's entry and the pacer into line. With `endsAt` it takes or keeps a lane, to start downloads until
   * then, and without it lets go. With `backAt` its crawl joins the line, though a turn is of no use before that time.
   * Gives the time at which its own crawl is to be woken, if it is. `load` is what it has at the host.
   */
  async negotiate(
    endsAt?: number,
    backAt?: number,
    load: Pick<Pacer, 'active' | 'waiting'> = this.#pacer,
  ): Promise<number | undefined> {
    const { ports } = this.#ctx;
    const [pacer, id, ticket, polling] = [this.#pacer, this.#id, this.#ticket, this.#ticket + POLLING];
    let [slots, isFreeing, polls] = [0, false, false];
    if (endsAt === undefined) this.close();
    const { leases, line, pace } = await updateHost(ports, pacer.host, (stored) => {
      const now = ports.clock.now();
      const state = living(stored, now);
      pacer.hear(state.pace);
      const own = state.leases.find((lease) => lease.id === id);
      const others = state.leases.filter((lease) => lease !== own);
      const wasOpen = own !== undefined && isOpen(own);
      const place = load.waiting > 0 ? polling : ticket;
      const isDue = wasOpen || this.#refusedUntil({ ...state, pace: pacer.pace }, place) === undefined;
      slots = endsAt !== undefined && isDue ? this.#slotsBeside(others) : 0;
      const opens = slots > 0;
      // Downloads may start while this is written, so a smaller share takes effect before it is given up.
      pacer.slots = Math.min(pacer.slots, slots);

      // Whoever was first in line and let the host stand free has lost that place.
      let line = opens && !wasOpen && state.line[0] !== ticket ? state.line.slice(1) : state.line;
      if (opens && this.#mayDrain && line.includes(ticket)) [this.drains, line] = [true, standing(line, ticket, false)];
      if (backAt !== undefined) line = standing(line, ticket, true);
      polls = !opens && load.waiting > 0;
      // The crawl's other batches poll under the same ticket.
      if (polls || this.#isPolling) line = standing(line, polling, polls);

      const lease: Holder = {
        id,
        slots: Math.max(slots, load.active),
        limit: pacer.limits.concurrency,
        lanes: this.lanes,
        until: Math.max(now + LEASE_MS, opens ? endsAt! + MARGIN_MS : 0),
        endsAt: opens ? endsAt : undefined,
        holds: [...this.holds].filter((sort) => !others.some(({ holds }) => holds.includes(sort))),
      };
      const stays = lease.slots + lease.holds.length > 0;
      isFreeing = !opens && own !== undefined && (wasOpen || lease.slots < own.slots);
      const isSame =
        own && stays
          ? wasOpen === opens && own.slots === lease.slots && own.lanes === lease.lanes && own.until >= now + MARGIN_MS
          : !own && !stays;
      // While it has the whole host, no other takes parked entries.
      const isKnown = own?.lanes === 1 || lease.holds.every((sort) => own?.holds.includes(sort));
      if (isSame && isKnown && line === state.line && !pacer.hasUnsavedPause) return undefined;
      const leases = stays ? [...others, lease] : others;
      return { pace: { ...pacer.pace }, leases, line, freedAt: isFreeing ? now : state.freedAt };
    });

    const now = ports.clock.now();
    const own = leases.find((lease) => lease.id === id);
    const others = leases.filter((lease) => lease !== own && lease.until > now);
    this.isOpen = slots > 0;
    this.#isPolling = polls;
    this.isListed = own !== undefined || polls;
    this.isAwaited = line.some((other) => other !== ticket);
    this.hasFreeLane = this.#slotsBeside(own ? [...others, own] : others) > 0;
    this.heldElsewhere = others.flatMap(({ holds }) => holds);
    pacer.hear(pace);
    pacer.slots = slots;
    pacer.isSole = own?.lanes === 1;
    // Should a renewal hang, downloads stop before the lease does.
    pacer.heldUntil = (own?.until ?? 0) - RENEWAL_MS;
    pacer.advance();

    if (!isFreeing && backAt === undefined) return undefined;
    const [first, at] = [line[0], wakeTime(freeAt(pace), pacer.delayMs)];
    if (first === ticket) return Math.max(at, backAt ?? 0);
    if (first !== undefined && !first.endsWith(POLLING)) await setAlarm(this.#ctx, first, pacer.host, at);
    return backAt === undefined ? undefined : Math.max(Math.max(now, freeAt(pace)) + RESERVED_MS, backAt);
  }

  /** Puts the crawl in line, and sees to its wake-up. It comes after the parking, or a wake-up could miss the requests. */
  async queue(notBefore: number, endsAt: number): Promise<void> {
    const { ports } = this.#ctx;
    const { host, delayMs } = this.#pacer;
    const ticket = this.#ticket;
    const stored = await updateHost(ports, host, (state) =>
      state.line.includes(ticket) ? undefined : { ...state, line: [...state.line, ticket] },
    );
    const state = living(stored, ports.clock.now());
    // While it is open it finds them itself, and the wake-up is a fall-back.
    const at = this.isOpen ? endsAt + RESERVED_MS : (this.#refusedUntil(state, ticket) ?? 0);
    await setAlarm(this.#ctx, ticket, host, Math.max(at, notBefore > freeAt(state.pace, delayMs) ? notBefore : 0));
  }
}
