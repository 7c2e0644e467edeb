import { toError } from '../base/errors.ts';
import { isSafeToRepeat } from '../model/request/encode-body.ts';
import { PortError, throughPort } from '../model/request/errors.ts';
import type { Response } from '../spider/response/response.ts';
import type { CrawlContext } from '../worker/context.ts';
import { type HostGate, type Passage, PATIENCE_MS, Wait } from '../worker/frontier.ts';
import { countPause, freeAt, mergePace, type Pace, UNUSED } from './host-state.ts';
import { type HostLimits, hostLimits } from './limits.ts';
import { askedPauseMs, FREE_REFUSALS } from './retry-after.ts';
import { type Claimant, type Mark, OVERDUE_MS, type Slots, slotsOf } from './slots.ts';

/** What stands between a pacer and the ledger: a local crawl's host, or a deployed batch's turn at one. */
export interface Keeper {
  /** What it must learn before a request is let in, if anything. */
  prepare(): Promise<void> | undefined;
  /** Whether one more request may wait in memory. */
  readonly hasRoom: boolean;
  /** Requests that would start after this are turned away, unless they are patient. */
  readonly openUntil?: number;
  /** Told when a request comes, ends or is turned away, when a pause begins, and when the lease no longer suits. */
  onChange(): void;
  /** Runs before the request that met a pause goes on. */
  onPause?(): Promise<void>;
}

interface Waiter {
  readonly mark: Mark;
  readonly passage: Passage;
  readonly resolve: (response: Response) => void;
  readonly reject: (error: unknown) => void;
}

/** A pause that names no time starts here, and doubles. */
const FIRST_PAUSE_MS = 500;
const JITTER = 0.5;

/** Leads each request to its host's pacer. */
export function gateTo(pacerOf: (host: string) => Pacer): HostGate {
  return { admit: (host) => pacerOf(host).admit(), pass: (host, passage) => pacerOf(host).pass(passage) };
}

/** Keeps one host's limits in memory. Where others may want the host, a lease tells it when the host is its own. */
export class Pacer implements Claimant {
  readonly host: string;
  limits: HostLimits;
  pace: Pace = { ...UNUSED.pace };
  /** The end of the pause, as the ledger has it. */
  savedPause = 0;
  /** Downloads at once that the lease allows, and until when. Without any, requests wait. */
  slots = Infinity;
  heldUntil = Infinity;
  /** False while other lanes may be held. A delay that is learnt meanwhile has to wait for the whole host. */
  isSole = true;
  /** What every request gets once the lease cannot be kept. */
  failure: PortError | undefined;
  /** A request that keeps a delay is yet to be sent, so the next one's time is not known. */
  isStarting = false;
  active = 0;
  answers = 0;
  isPrompt = false;
  /** A moving average of the time that a download takes. */
  latencyMs = 0;
  readonly #ctx: CrawlContext;
  readonly #keeper: Keeper | undefined;
  readonly #limitsOf: (host: string) => HostLimits;
  readonly #workerSlots: Slots;
  #admitted = 0;
  #waiters: Waiter[] = [];
  #cancelTimer: (() => void) | undefined;

  /** With no keeper, any number of requests may wait. */
  constructor(ctx: CrawlContext, host: string, keeper?: Keeper) {
    this.#ctx = ctx;
    this.host = host;
    this.#keeper = keeper;
    this.#limitsOf = ctx.once(hostLimits);
    this.limits = this.#limitsOf(host);
    this.#workerSlots = ctx.once(slotsOf);
  }

  get hasUnsavedPause(): boolean {
    return this.pace.pausedUntil > this.savedPause;
  }

  /** Takes in the pace that the ledger has, where a pause may have been begun or lifted. */
  hear(stored: Readonly<Pace>): void {
    if (!this.hasUnsavedPause) this.pace.pausedUntil = stored.pausedUntil;
    this.pace = mergePace(stored, this.pace);
    this.savedPause = stored.pausedUntil;
  }

  /** Whether a request that came now would start soon. */
  get isTaking(): boolean {
    return this.slots > 0 && this.#canWait(undefined, this.#ctx.ports.clock.now());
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

  get isBusy(): boolean {
    return this.active + this.waiting > 0;
  }

  /** Requests that have yet to start, those among them that are still in middleware. */
  get queued(): number {
    return Math.max(this.waiting, this.#admitted - this.active);
  }

  #prepare(): Promise<void> | undefined {
    // The crawl keeps only so many hosts' limits, and robots.txt is told to those that it keeps.
    this.limits = this.#limitsOf(this.host);
    const preparing = this.#keeper?.prepare();
    return preparing && throughPort(preparing);
  }

  /** Counts a request as queued or active until the function returned is called. */
  async admit(): Promise<() => void> {
    await this.#prepare();
    if (this.#keeper?.hasRoom === false) throw new Wait(this.host, this.freeAt);
    this.#admitted++;
    return () => this.#admitted--;
  }

  /** Downloads when the limits allow. Throws `Wait` if that is too far off, or if the host asks for a pause. */
  pass(passage: Passage): Promise<Response> {
    return this.#prepare()?.then(() => this.#enter(passage)) ?? this.#enter(passage);
  }

  #enter(passage: Passage): Promise<Response> {
    return new Promise((resolve, reject) => {
      const isPatient = passage.patientUntil !== undefined;
      if (!isPatient && !passage.isAdmitted && this.#keeper?.hasRoom === false) throw new Wait(this.host, this.freeAt);
      const waiter = { passage, resolve, reject, mark: this.#workerSlots.mark('waiting') };
      if (isPatient) this.#waiters.unshift(waiter);
      else this.#waiters.push(waiter);
      this.#keeper?.onChange();
      this.advance();
    });
  }

  /** Turns every request away from now on. */
  fail(cause: unknown): void {
    this.failure ??= new PortError(toError(cause).message, { cause });
    this.advance();
  }

  #canWait(patientUntil: number | undefined, now: number): boolean {
    if (this.failure) return false;
    const at = Math.max(now, this.freeAt);
    if (patientUntil !== undefined) return at <= patientUntil;
    // A delay of just that length has its extra millisecond.
    return at <= now + PATIENCE_MS + 1 && at < (this.#keeper?.openUntil ?? Infinity);
  }

  /** Starts what may start, and turns away what would wait too long. Call it after changing the pace or the lease. */
  advance(hasSlot = false): void {
    const { clock } = this.#ctx.ports;
    this.#cancelTimer?.();
    this.#cancelTimer = undefined;
    while (this.#waiters.length > 0) {
      const now = clock.now();
      // The patient ones are at the front.
      if (this.#waiters[0]!.passage.patientUntil !== undefined || !this.#canWait(undefined, now)) this.#turnAway(now);
      if (this.#waiters.length === 0 || this.isStarting || now >= this.heldUntil) return;
      if (this.active >= Math.min(this.slots, this.limits.concurrency)) return;
      const { delayMs, freeAt: at } = this;
      if (!this.isSole && delayMs > 0) return this.#keeper?.onChange();
      if (at > now) {
        this.#cancelTimer = clock.after(at - now, () => this.advance());
        return;
      }
      // A host's only request waits for the worker's slots and not for its host, so taking more requests would not help.
      const isBlocked = !hasSlot && this.#workerSlots.isFull;
      if (!isBlocked || this.active === 0) this.#workerSlots.waiting.delete(this.#waiters[0]!.mark);
      if (isBlocked) return this.#workerSlots.ask(this);
      hasSlot = false;
      this.isStarting = delayMs > 0;
      void this.#download(this.#waiters.shift()!);
    }
  }

  #turnAway(now: number): void {
    const count = this.#waiters.length;
    this.#waiters = this.#waiters.filter((waiter) => {
      if (this.#canWait(waiter.passage.patientUntil, now)) return true;
      this.#workerSlots.waiting.delete(waiter.mark);
      waiter.reject(this.failure ?? new Wait(this.host, this.freeAt));
      return false;
    });
    if (this.#waiters.length < count) this.#keeper?.onChange();
  }

  /** The delay counts from the send, not from the start: a slow handshake would shorten the gap that the server sees. */
  #noteSend(): number {
    const { clock } = this.#ctx.ports;
    const sentAt = (this.pace.lastAt = clock.now());
    const delayMs = this.delayMs * (this.limits.hasJitter ? 1 + JITTER * clock.random() : 1);
    // The clock rounds down, hence the extra millisecond.
    if (delayMs > 0) this.pace.nextAt = sentAt + Math.ceil(delayMs) + 1;
    if (this.isStarting) {
      this.isStarting = false;
      this.advance();
    }
    return sentAt;
  }

  async #download({ passage, resolve, reject }: Waiter): Promise<void> {
    const { clock } = this.#ctx.ports;
    const download = this.#workerSlots.mark('running');
    this.active++;
    let sentAt: number | undefined;
    const noteSend = (): number => (sentAt ??= this.#noteSend());
    // It is told just before the write, and the process may be kept from running between the two.
    const onSent = (): void => (this.delayMs > 0 ? queueMicrotask(noteSend) : void noteSend());
    try {
      const response = await passage.send(onSent);
      const now = clock.now();
      this.latencyMs += (now - download.at - this.latencyMs) / Math.min(++this.answers, 8);
      this.#autoThrottle(response.status, now - noteSend());
      const askedMs = askedPauseMs(response, now);
      // Requests that were under way when a pause began tell nothing about what followed it.
      const isNews = noteSend() >= this.pace.pausedUntil;
      if (askedMs !== undefined) await this.#pause(askedMs, isNews, response.status, passage);
      else if (isNews) this.pace.pauses = 0;
      resolve(response);
    } catch (error) {
      reject(error);
    }
    noteSend();
    this.active--;
    this.isPrompt = this.isBusy && clock.now() - download.at < OVERDUE_MS;
    this.#workerSlots.release(download);
    this.advance();
    this.#keeper?.onChange();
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

  async #pause(askedMs: number, isNews: boolean, status: number, passage: Passage): Promise<void> {
    const { ports, settings, context, worker, spiderTally } = this.#ctx;
    const { pace } = this;
    if (isNews) pace.pauses++;
    const backOffMs = Math.min(FIRST_PAUSE_MS * 2 ** (pace.pauses - 1), worker.frontier.maxBackoffMs);
    const pauseMs = Math.min(askedMs || backOffMs, settings.retryAfterMax * 1000);
    pace.pausedUntil = Math.max(pace.pausedUntil, ports.clock.now() + Math.ceil(pauseMs) + 1);
    this.#keeper?.onChange();
    if (this.#keeper?.onPause) await throughPort(this.#keeper.onPause());
    if (isNews) {
      spiderTally.inc('host_pauses');
      context.log.warning(`${this.host} answered ${status}, so it is paused for ${pauseMs / 1000} s.`);
      await countPause(ports.ledger, context.crawlId, this.host);
    }
    // A 429 says that the request was not acted on. A gateway's 503 does not.
    if (status !== 429 && !passage.isForLogin && !isSafeToRepeat(passage.request)) return;
    const free = FREE_REFUSALS[askedMs > 0 ? 'timed' : 'untimed'];
    if (passage.refusals < free) throw new Wait(this.host, pace.pausedUntil, { refusal: { status, free } });
  }
}
