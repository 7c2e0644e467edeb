import type { Response } from '../spider/response/response.ts';
import type { CrawlContext } from '../worker/context.ts';
import { type Passage, PATIENCE_MS, Wait } from '../worker/frontier.ts';
import { countPause, freeAt, type Pace, UNUSED } from './host-state.ts';
import { type HostLimits, hostLimits } from './limits.ts';
import { askedPauseMs, FREE_REFUSALS } from './retry-after.ts';
import { Slots } from './slots.ts';

interface Waiter {
  readonly passage: Passage;
  readonly admit: (isAdmitted: boolean) => void;
}

/** A pause that names no time starts here, and doubles. */
const FIRST_PAUSE_MS = 500;
const JITTER = 0.5;

function workerSlots({ settings, ports }: CrawlContext): Slots {
  return new Slots(settings.concurrentRequests, ports.clock);
}

/** Keeps one host's limits among the downloads of this process. Deployed, a lease says how much of the host is its own. */
export class Pacer {
  readonly host: string;
  pace: Pace = { ...UNUSED.pace };
  /** Downloads at once that the lease allows. */
  slots = Infinity;
  /** After this, only patient requests start. */
  openUntil = Infinity;
  /** False while the lease lets other workers send too. A delay that is learnt meanwhile has to wait for a new one. */
  isSole = true;
  /** While set, requests wait and none starts: another process has the host. */
  isHeldBack = false;
  active = 0;
  #admitted = 0;
  /** Told when a download ends, a request is turned away, or the lease no longer suits. */
  onChange: () => void = () => {};
  readonly #ctx: CrawlContext;
  #waiters: Waiter[] = [];
  /** A request that keeps a delay is yet to be sent, so the next one's time is not known. */
  #isStarting = false;
  #hasUncountedPause = false;
  #cancelTimer: (() => void) | undefined;

  constructor(ctx: CrawlContext, host: string) {
    this.#ctx = ctx;
    this.host = host;
  }

  get limits(): HostLimits {
    return this.#ctx.once(hostLimits)(this.host);
  }

  get delayMs(): number {
    const { autothrottleEnabled, autothrottleStartDelay } = this.#ctx.settings;
    const auto = autothrottleEnabled ? (this.pace.autoDelayMs ?? autothrottleStartDelay * 1000) : 0;
    return Math.max(this.limits.delayMs, auto);
  }

  get freeAt(): number {
    return freeAt(this.pace, this.delayMs);
  }

  get waiting(): number {
    return this.#waiters.length;
  }

  /** Requests that have yet to start, those among them that are still in middleware. */
  get queued(): number {
    return Math.max(this.waiting, this.#admitted - this.active);
  }

  /** Counts a request as queued or active until the function returned is called. */
  admit(): () => void {
    this.#admitted++;
    return () => this.#admitted--;
  }

  /** Downloads when the limits allow. Throws `Wait` if that is too far off, or if the host asks for a pause. */
  async pass(passage: Passage, onAdmitted?: () => void): Promise<Response> {
    const isAdmitted = await new Promise<boolean>((admit) => {
      if (passage.patientUntil === undefined) this.#waiters.push({ passage, admit });
      else this.#waiters.unshift({ passage, admit });
      this.advance();
    });
    if (!isAdmitted) throw new Wait(this.host, this.freeAt);
    onAdmitted?.();
    try {
      return await this.#ctx.once(workerSlots).run(this.host, () => this.#download(passage));
    } finally {
      this.active--;
      this.advance();
      this.onChange();
      if (this.#hasUncountedPause) {
        this.#hasUncountedPause = false;
        await countPause(this.#ctx.ports.ledger, this.#ctx.context.crawlId, this.host);
      }
    }
  }

  #canWaitFor({ patientUntil }: Passage, at: number, now: number): boolean {
    if (this.slots === 0) return false;
    return patientUntil === undefined ? at <= now + PATIENCE_MS && at < this.openUntil : at <= patientUntil;
  }

  /** Starts what may start, and turns away what would wait too long. Call it after changing the pace or the lease. */
  advance(): void {
    const { clock } = this.#ctx.ports;
    this.#cancelTimer?.();
    this.#cancelTimer = undefined;
    while (this.#waiters.length > 0) {
      const now = clock.now();
      const at = Math.max(now, this.freeAt);
      if (at > now || at >= this.openUntil || !this.#canWaitFor(this.#waiters[0]!.passage, at, now)) {
        this.#turnAway(({ passage }) => !this.#canWaitFor(passage, at, now));
      }
      if (this.#waiters.length === 0 || this.#isStarting || this.isHeldBack) return;
      if (!this.isSole && this.delayMs > 0) return this.onChange();
      if (this.active >= Math.min(this.slots, this.limits.concurrency)) return;
      if (at > now) {
        this.#cancelTimer = clock.after(at - now, () => this.advance());
        return;
      }
      this.active++;
      this.#isStarting = this.delayMs > 0;
      this.#waiters.shift()!.admit(true);
    }
  }

  #turnAway(isTurnedAway: (waiter: Waiter) => boolean): void {
    const leaving = new Set(this.#waiters.filter(isTurnedAway));
    if (leaving.size === 0) return;
    this.#waiters = this.#waiters.filter((waiter) => !leaving.has(waiter));
    for (const { admit } of leaving) admit(false);
    this.onChange();
  }

  async #download(passage: Passage): Promise<Response> {
    const { clock } = this.#ctx.ports;
    let sentAt: number | undefined;
    // The delay counts from the send, not from the start: a slow handshake would shorten the gap that the server sees.
    const onSent = (): void => {
      if (sentAt !== undefined) return;
      this.pace.lastAt = sentAt = clock.now();
      const delayMs = this.delayMs * (this.limits.hasJitter ? 1 + JITTER * clock.random() : 1);
      // The clock rounds down, hence the extra millisecond.
      if (delayMs > 0) this.pace.nextAt = sentAt + Math.ceil(delayMs) + 1;
      if (!this.#isStarting) return;
      this.#isStarting = false;
      this.advance();
    };
    // It may have stood long behind other hosts' downloads.
    const now = clock.now();
    if (now < this.pace.pausedUntil || !this.#canWaitFor(passage, now, now)) {
      this.#isStarting = false;
      throw new Wait(this.host, this.freeAt);
    }
    try {
      // It is told just before the write, and the process may be kept from running between the two.
      const response = await passage.send(() => queueMicrotask(onSent));
      onSent();
      this.#autoThrottle(response.status, clock.now() - sentAt!);
      this.#heedPause(response, sentAt!, passage.refusals);
      return response;
    } finally {
      onSent();
    }
  }

  /** Scrapy's rule: go half-way down to the delay that gives the target concurrency, or straight up to it. */
  #autoThrottle(status: number, latencyMs: number): void {
    const { settings, context } = this.#ctx;
    if (!settings.autothrottleEnabled) return;
    const { delayMs } = this;
    const target = latencyMs / settings.autothrottleTargetConcurrency;
    const next = Math.min(Math.max(target, (delayMs + target) / 2), settings.autothrottleMaxDelay * 1000);
    // Errors and redirects come fast, and say nothing of the server's load.
    if (status === 200 || next > delayMs) this.pace.autoDelayMs = next;
    if (settings.autothrottleDebug)
      context.log.info(`AutoThrottle: ${this.host} took ${latencyMs} ms; its delay is ${Math.round(this.delayMs)} ms.`);
  }

  #heedPause(response: Response, sentAt: number, refusals: number): void {
    const { ports, settings, context, worker, spiderTally } = this.#ctx;
    const { pace } = this;
    const now = ports.clock.now();
    const askedMs = askedPauseMs(response, now);
    // Requests that were under way when a pause began tell nothing about what followed it.
    const isNews = sentAt >= pace.pausedUntil;
    if (askedMs === undefined) {
      if (isNews) pace.pauses = 0;
      return;
    }
    if (isNews) pace.pauses++;
    const backOffMs = Math.min(FIRST_PAUSE_MS * 2 ** (pace.pauses - 1), worker.frontier.maxBackoffMs);
    const pauseMs = Math.min(askedMs || backOffMs, settings.retryAfterMax * 1000);
    pace.pausedUntil = Math.max(pace.pausedUntil, now + Math.ceil(pauseMs) + 1);
    if (isNews) {
      spiderTally.inc('host_pauses');
      this.#hasUncountedPause = true;
      context.log.warning(`${this.host} answered ${response.status}, so it is paused for ${pauseMs / 1000} s.`);
    }
    const free = FREE_REFUSALS[askedMs > 0 ? 'timed' : 'untimed'];
    if (refusals < free) throw new Wait(this.host, pace.pausedUntil, { status: response.status, free });
  }
}
