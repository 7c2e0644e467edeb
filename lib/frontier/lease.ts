import { toError } from '../base/errors.ts';
import { PortError } from '../model/request/errors.ts';
import { sleep, uniqueToken } from '../ports/clock.ts';
import type { CrawlContext } from '../worker/context.ts';
import { PATIENCE_MS } from '../worker/frontier.ts';
import { ALARM_STEP_MS, setAlarm } from './alarms.ts';
import { freeAt, type Holder, type HostState, updateHost } from './host-state.ts';
import type { Pacer } from './pacer.ts';
import { marked, roleOf } from './roles.ts';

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

/**
 * Says who holds a host, so that the holder's pacer can keep its limits in memory. Starts that many workers booked ahead
 * would bunch up whenever one of them ran late.
 *
 * A host that allows more downloads than one worker makes is several lanes, each held whole. One with a delay is one.
 * A lease that has closed still counts its downloads that are under way, so the next holder need not wait for them.
 */
export class Lease {
  readonly pacer: Pacer;
  /** Whether it may start downloads. */
  protected isOpen = false;
  /** The sort keys of the parked entries that it has in hand, and that other holders have. */
  protected readonly holds = new Set<string>();
  protected heldElsewhere: readonly string[] = [];
  protected hasFreeLane = false;
  protected readonly ctx: CrawlContext;
  /** What stands for the crawl in the host's line. */
  readonly #ticket: string;
  readonly #id: string;
  /** How long it keeps a host for which another crawl waits. */
  readonly #turnMs: number;
  /** Whether the host's entry has it, as a holder or as one that polls. */
  #isListed = false;
  #isPolling = false;
  #isAwaited = false;
  #isAbandoned = false;
  #openedAt = 0;
  #lookedAt = 0;
  #asking: (() => void)[] = [];
  #running: Promise<void> | undefined;
  #wake: (() => void) | undefined;

  constructor(ctx: CrawlContext, pacer: Pacer, turnMs: number) {
    this.ctx = ctx;
    this.pacer = pacer;
    this.#ticket = marked(ctx, ctx.context.crawlId);
    this.#id = uniqueToken(ctx.ports.clock);
    this.#turnMs = turnMs;
    pacer.slots = 0;
  }

  protected get now(): number {
    return this.ctx.ports.clock.now();
  }

  protected get lanes(): number {
    const { limits, delayMs } = this.pacer;
    return delayMs > 0 ? 1 : Math.ceil(limits.concurrency / this.ctx.settings[roleOf(this.ctx).slots]);
  }

  /** How often it reads the host's entry. */
  protected get lookMs(): number {
    return 100;
  }

  /** Whether it has a use for the host, or something in hand. */
  protected get isBusy(): boolean {
    return this.pacer.active + this.pacer.waiting > 0;
  }

  /** When the holder next has work of its own, for `work`. */
  protected get workAt(): number {
    return Infinity;
  }

  protected async work(): Promise<void> {}

  /** Told whether it may now start downloads, and whether its crawl is in line. True if it answers for that place. */
  protected onAnswer(_isOpen: boolean, _isInLine: boolean): boolean {
    return false;
  }

  /** Runs before it lets go. If its crawl is to join the line, it gives the time before which that is of no use. */
  protected async leave(): Promise<number | undefined> {
    return undefined;
  }

  get isKept(): boolean {
    return this.#running !== undefined;
  }

  /** Takes, renews and gives up the lease as the pacer needs it, until nothing is left to do. */
  keep(): void {
    this.#running ??= this.#run();
    if (!this.isOpen) this.recheck();
  }

  recheck(): void {
    this.#wake?.();
  }

  /** Tries for the host once, though no request waits at the pacer. */
  protected async ask(): Promise<void> {
    await new Promise<void>((answered) => (this.#asking.push(answered), this.keep(), this.recheck()));
    if (this.pacer.failure) throw this.pacer.failure;
  }

  /** Waits until it has let go, and throws if the ledger failed it. */
  async end(): Promise<void> {
    this.recheck();
    while (this.#running) await this.#running;
    if (this.pacer.failure) throw this.pacer.failure.cause;
  }

  /** Lets go at once, for a process that is about to end. What waits at the pacer never starts. */
  async abandon(): Promise<void> {
    this.#isAbandoned = true;
    await this.end();
    this.#close();
    if (this.#isListed) await this.negotiate(false);
  }

  get #mustYield(): boolean {
    return this.pacer.slots === 0 || (this.#isAwaited && this.now >= this.#openedAt + this.#turnMs);
  }

  get #lookAt(): number {
    const { pacer } = this;
    // Until a request is on the wire, the next holder could not know when its delay ends.
    const mustClose = this.isOpen && this.#mustYield && !pacer.isStarting;
    const hasNews = pacer.hasUnsavedPause || (this.isOpen && !pacer.isSole && pacer.delayMs > 0);
    return mustClose || hasNews || !this.isBusy || this.#asking.length > 0 ? 0 : this.#lookedAt + this.lookMs;
  }

  async #run(): Promise<void> {
    const { pacer } = this;
    const { clock } = this.ctx.ports;
    try {
      // The request that it is for comes to the pacer first, here and after an answer.
      await Promise.resolve();
      while (!pacer.failure && !this.#isAbandoned) {
        const [lookAt, workAt, asking] = [this.#lookAt, this.workAt, this.#asking.length];
        if (workAt <= this.now && (lookAt > this.now || !this.isBusy)) await this.work();
        else if (asking === 0 && !this.isBusy && !this.#isListed) break;
        else if (lookAt <= this.now) {
          await this.#look(asking > 0);
          for (const answered of this.#asking.splice(0, asking)) answered();
          if (asking > 0) await sleep(clock, 0);
        } else {
          const waitMs = Math.min(lookAt, workAt) - this.now;
          let cancel!: () => void;
          await new Promise<void>((resolve) => (cancel = clock.after(waitMs, (this.#wake = resolve))));
          cancel();
        }
      }
    } catch (error) {
      this.fail(error);
    }
    for (const answered of this.#asking.splice(0)) answered();
    this.#running = undefined;
  }

  /** Turns every request away, and leaves the lease to expire. */
  protected fail(error: unknown): void {
    this.pacer.failure ??= Object.assign(new PortError(toError(error).message), { cause: error });
    this.#close();
    this.recheck();
  }

  #close(): void {
    this.isOpen = false;
    this.pacer.slots = 0;
    this.onAnswer(false, false);
    this.pacer.advance();
  }

  async #look(isAsked: boolean): Promise<void> {
    const { pacer } = this;
    await pacer.limits.refresh();
    const isUsed = isAsked || pacer.waiting > 0 || (pacer.isTaking && this.isBusy);
    const closes = this.isOpen && !pacer.isStarting && (this.#mustYield || !isUsed);
    if (closes) this.#close();
    const isWanted = this.isOpen || (!closes && (isAsked || pacer.waiting > 0));
    const leaves = closes || (!this.isOpen && this.holds.size > 0);
    await this.negotiate(isWanted, leaves ? await this.leave() : undefined);
  }

  /** Drops the holders that died. Any of them may have sent a request at its last moment. */
  #living(state: HostState): HostState {
    const { now } = this;
    const endedAt = Math.max(0, ...state.leases.map(({ until }) => (until <= now ? until : 0)));
    return {
      ...state,
      leases: state.leases.filter(({ until }) => until > now),
      pace: { ...state.pace, lastAt: Math.max(state.pace.lastAt, endedAt) },
      freedAt: Math.max(state.freedAt, endedAt),
    };
  }

  /** A lane's slots, less those that others' last downloads still take. None if every lane is held. */
  #slotsBeside(others: readonly Holder[]): number {
    const open = others.filter(isOpen);
    if (open.length >= Math.min(this.lanes, ...open.map(({ lanes = 1 }) => lanes))) return 0;
    const limit = Math.min(this.pacer.limits.concurrency, ...others.map(({ limit }) => limit));
    const left = others.reduce((left, { slots }) => left - slots, limit);
    return Math.max(0, Math.min(left, this.ctx.settings[roleOf(this.ctx).slots]));
  }

  /** When a lane is worth asking for again, or undefined if one can be had now. */
  #refusedUntil({ pace, leases, line, freedAt }: HostState, ticket: string): number | undefined {
    const { now } = this;
    const startAt = freeAt(pace, this.pacer.delayMs);
    if (startAt > now + PATIENCE_MS) return wakeTime(startAt, this.pacer.delayMs);
    // These two are fall-backs: whoever lets go wakes the first in line.
    if (this.#slotsBeside(leases.filter(({ id }) => id !== this.#id)) === 0) {
      const endsAt = Math.min(...leases.map((lease) => lease.endsAt ?? Infinity));
      return endsAt === Infinity ? now + STRAGGLERS_MS : Math.max(endsAt, now) + RESERVED_MS;
    }
    const reservedUntil = Math.max(freedAt, freeAt(pace)) + RESERVED_MS;
    const [first = ticket] = line;
    return first !== ticket && first !== this.#ticket && now < reservedUntil ? reservedUntil : undefined;
  }

  /** When it will stop starting downloads, as far as it knows. */
  protected get endsAt(): number {
    return this.#openedAt + this.#turnMs;
  }

  /** Brings the host's entry and the pacer into line. It takes in hand those of `entries` that no other holder has. */
  protected async negotiate(isWanted: boolean, backAt?: number, entries: readonly string[] = []): Promise<void> {
    const { pacer } = this;
    const [id, ticket, polling] = [this.#id, this.#ticket, this.#ticket + POLLING];
    let [slots, isFreeing, polls] = [0, false, false];
    const state = await updateHost(this.ctx.ports, pacer.host, (stored) => {
      const { now } = this;
      const state = this.#living(stored);
      pacer.hear(state.pace);
      const own = state.leases.find((lease) => lease.id === id);
      const others = state.leases.filter((lease) => lease !== own);
      const wasOpen = own !== undefined && isOpen(own);
      const place = pacer.waiting > 0 ? polling : ticket;
      const isGiven = isWanted && (wasOpen || this.#refusedUntil({ ...state, pace: pacer.pace }, place) === undefined);
      // One that has lost its lease goes on with no slots, to leave as usual.
      const opens = isGiven || (isWanted && this.isOpen);
      slots = isGiven ? this.#slotsBeside(others) : 0;
      // Downloads may start while this is written, so a smaller share takes effect before it is given up.
      pacer.slots = Math.min(pacer.slots, slots);
      if (opens && !this.isOpen) this.#openedAt = now;

      // Whoever was first in line and let the host stand free has lost that place.
      let line = isGiven && !wasOpen && state.line[0] !== ticket ? state.line.slice(1) : state.line;
      const stand = (who: string, stands: boolean): void => {
        if (stands !== line.includes(who)) line = stands ? [...line, who] : line.filter((other) => other !== who);
      };
      if (opens && this.onAnswer(true, line.includes(ticket))) stand(ticket, false);
      if (backAt !== undefined) stand(ticket, true);
      polls = !opens && !this.#isAbandoned && pacer.waiting > 0;
      // The crawl's other batches poll under the same ticket.
      if (polls || this.#isPolling) stand(polling, polls);

      const lease: Holder = {
        id,
        slots: this.#isAbandoned ? 0 : Math.max(slots, pacer.active),
        limit: pacer.limits.concurrency,
        lanes: this.lanes,
        until: Math.max(now + LEASE_MS, opens ? this.endsAt + MARGIN_MS : 0),
        endsAt: opens ? this.endsAt : undefined,
        holds: [...this.holds, ...entries.filter((sort) => !others.some(({ holds }) => holds.includes(sort)))],
      };
      const stays = opens || lease.slots + lease.holds.length > 0;
      isFreeing = !opens && own !== undefined && (wasOpen || lease.slots < own.slots);
      const isSame = own
        ? stays && wasOpen === opens && own.slots === lease.slots && own.lanes === lease.lanes
        : !stays;
      const isFresh = !own || (own.until >= now + MARGIN_MS && entries.length === 0);
      if (isSame && isFresh && line === state.line && !pacer.hasUnsavedPause) return undefined;
      const leases = stays ? [...others, lease] : others;
      return { pace: { ...pacer.pace }, leases, line, freedAt: isFreeing ? now : state.freedAt };
    });
    this.#isPolling = polls;
    this.#adopt(state, slots, isWanted);
    if (isFreeing || backAt !== undefined) await this.#wakeLine(state, backAt);
  }

  #adopt({ leases, line, pace }: HostState, slots: number, isWanted: boolean): void {
    const { pacer } = this;
    const own = leases.find(({ id }) => id === this.#id);
    const others = leases.filter((lease) => lease !== own && lease.until > this.now);
    this.#lookedAt = this.now;
    this.#isListed = own !== undefined || this.#isPolling;
    this.#isAwaited = line.some((ticket) => ticket !== this.#ticket);
    this.heldElsewhere = others.flatMap(({ holds }) => holds);
    this.hasFreeLane = this.#slotsBeside(own ? [...others, own] : others) > 0;
    pacer.hear(pace);
    if (!isWanted || !own || !isOpen(own)) return this.#close();
    this.isOpen = true;
    pacer.slots = slots;
    pacer.isSole = own.lanes === 1;
    // Should a renewal hang, downloads stop before the lease does.
    pacer.heldUntil = own.until - RENEWAL_MS;
    pacer.advance();
  }

  async #wakeLine({ line: [first], pace }: HostState, backAt: number | undefined): Promise<void> {
    const at = wakeTime(freeAt(pace), this.pacer.delayMs);
    if (first === this.#ticket) return this.comeBack(Math.max(at, backAt ?? 0));
    if (first !== undefined && !first.endsWith(POLLING)) await setAlarm(this.ctx, first, this.pacer.host, at);
    if (backAt !== undefined) await this.comeBack(Math.max(Math.max(this.now, freeAt(pace)) + RESERVED_MS, backAt));
  }

  /** Sees to the wake-up of its own crawl. */
  protected comeBack(at: number): Promise<void> {
    return setAlarm(this.ctx, this.#ticket, this.pacer.host, at);
  }

  /** Puts the crawl in line, and sees to its wake-up. It comes after the parking, or a wake-up could miss the requests. */
  async queue(notBefore = 0): Promise<void> {
    const { host, delayMs } = this.pacer;
    const ticket = this.#ticket;
    const state = this.#living(
      await updateHost(this.ctx.ports, host, (state) =>
        state.line.includes(ticket) ? undefined : { ...state, line: [...state.line, ticket] },
      ),
    );
    // While it is open it finds them itself, and the wake-up is a fall-back.
    const at = this.isOpen ? this.endsAt + RESERVED_MS : (this.#refusedUntil(state, ticket) ?? 0);
    await setAlarm(this.ctx, ticket, host, Math.max(at, notBefore > freeAt(state.pace, delayMs) ? notBefore : 0));
  }
}
