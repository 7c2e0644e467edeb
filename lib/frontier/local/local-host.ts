import { sleep } from '../../ports/clock.ts';
import type { BatchContext, CrawlContext } from '../../worker/context.ts';
import { PATIENCE_MS } from '../../worker/frontier.ts';
import { wakeAt } from '../alarms.ts';
import { mergePace, readHost, updateHost } from '../host-state.ts';
import { Lease } from '../lease.ts';
import { type Keeper, Pacer } from '../pacer.ts';
import { listParked, unpark } from '../parking.ts';
import { isCrowded } from '../waiting.ts';

/** Requests that wait in memory for one host, beyond what the runner keeps in hand anyway. */
const MAX_WAITING = 128;
/** Alarms are near, so that a stop, a throttle or a resume takes effect with no word to the gate. */
const ALARM_MS = { least: 50, most: 2000 };
/** How long a crawl keeps a host for which another is waiting. */
const TURN_MS = 1000;
/** How often a process looks for other crawls, and at a host that it may share with them. */
export const LOOK_MS = 100;

/** What a crawl's hosts know of the other processes that use its folder. */
export interface Folder {
  /** Whether other crawls are running. */
  readonly isShared: boolean;
  readonly isClosed: boolean;
  /** Until then, a process that left no word may have sent to any host. */
  readonly unknownUntil: number;
}

/** A host of a crawl that runs in one process. It needs a lease only while other crawls run in the folder. */
export class LocalHost implements Keeper {
  readonly pacer: Pacer;
  /** The highest priority among its parked requests, in a crawl that has priorities. */
  bestParked: number | undefined;
  /** Set while it needs a lease. */
  sharing: Promise<void> | undefined;
  readonly #ctx: CrawlContext;
  readonly #folder: Folder;
  #refreshing: Promise<void> | undefined;
  /** Parked requests wait for something else until then, such as robots.txt. */
  #notBefore = 0;

  constructor(ctx: CrawlContext, name: string, folder: Folder) {
    this.#ctx = ctx;
    this.#folder = folder;
    this.pacer = new Pacer(ctx, name, this);
  }

  prepare(): Promise<void> | undefined {
    if (!this.pacer.limits.isStale) return undefined;
    return (this.#refreshing ??= this.#refresh().finally(() => (this.#refreshing = undefined)));
  }

  /** Takes in what other processes have changed: a throttle, and a pause that was begun or lifted. */
  async #refresh(): Promise<void> {
    const { ports, context } = this.#ctx;
    const { pacer } = this;
    const { pace } = await readHost(ports.ledger, pacer.host);
    const before = pacer.pace.pausedUntil;
    pacer.hear({ ...pace, lastAt: Math.max(pace.lastAt, this.#folder.unknownUntil) });
    const { pausedUntil } = pacer.pace;
    if (pausedUntil !== before) this.#notBefore = 0;
    if (pausedUntil > Math.max(before, ports.clock.now() + PATIENCE_MS))
      context.log.warning(`${pacer.host} asked earlier for a pause until ${new Date(pausedUntil).toISOString()}.`);
    await pacer.limits.refresh();
    pacer.advance();
  }

  onChange(): void {
    if (this.#folder.isShared && this.pacer.isBusy)
      this.sharing ??= this.#share().catch((error: unknown) => this.pacer.fail(error));
  }

  /** Takes turns with the other crawls, until it has nothing at the host. */
  async #share(): Promise<void> {
    const { pacer } = this;
    const { clock } = this.#ctx.ports;
    const lease = new Lease(this.#ctx, pacer);
    for (let endsAt = 0; !this.#folder.isClosed; await sleep(clock, LOOK_MS)) {
      await pacer.limits.refresh();
      if (!lease.isOpen) endsAt = clock.now() + TURN_MS;
      // Until a request is on the wire, the next holder could not know when its delay ends.
      const yields = lease.isAwaited && clock.now() >= endsAt && !pacer.isStarting;
      await lease.negotiate((lease.isOpen ? pacer.isBusy && !yields : pacer.waiting > 0) ? endsAt : undefined);
      if (lease.isListed || pacer.isBusy) continue;
      Object.assign(pacer, { slots: Infinity, heldUntil: Infinity, isSole: true });
      return (this.sharing = undefined);
    }
    // The process is about to end, and what waits at the pacer never starts.
    await lease.negotiate(undefined, undefined, { active: 0, waiting: 0 });
  }

  /** A pause outlasts the process, so that running the command again does not break it. */
  onPause(): Promise<void> {
    return this.savePace();
  }

  async savePace(): Promise<void> {
    const own = { ...this.pacer.pace, pauses: 0, autoDelayMs: undefined };
    await updateHost(this.#ctx.ports, this.pacer.host, (state) => ({ ...state, pace: mergePace(state.pace, own) }));
    this.pacer.savedPause = own.pausedUntil;
  }

  get #intervalMs(): number {
    const { delayMs, latencyMs, limits } = this.pacer;
    return Math.max(delayMs, latencyMs / limits.concurrency);
  }

  /** How many more requests may wait in memory: those that would start soon. */
  get #room(): number {
    const { pacer } = this;
    const { ports, settings } = this.#ctx;
    const leftMs = PATIENCE_MS - Math.max(0, pacer.freeAt - ports.clock.now());
    if (leftMs < 0) return 0;
    const inTime = Math.floor(leftMs / Math.max(pacer.delayMs, 0.001)) + 1;
    const wanted = Math.max(leftMs / Math.max(this.#intervalMs, 0.001), 2 * settings.concurrentRequests);
    // Hosts that hang must not fill the room that all hosts share.
    const earned = isCrowded(this.#ctx) ? 2 + 2 * pacer.answers - pacer.active : Infinity;
    return Math.min(inTime, earned, Math.ceil(wanted), MAX_WAITING + 2 * settings.concurrentRequests) - pacer.queued;
  }

  get hasRoom(): boolean {
    return this.#room > 0;
  }

  /** Sets the alarm for requests that were parked: when about half of those in memory will have started. */
  async queue(notBefore = 0, released = 0): Promise<void> {
    const { pacer } = this;
    const now = this.#ctx.ports.clock.now();
    if (notBefore > pacer.freeAt) this.#notBefore = notBefore;
    const busyMs = ((pacer.queued + released) * this.#intervalMs) / 2;
    const inMs = Math.max(busyMs, pacer.freeAt - now - PATIENCE_MS / 2, this.#notBefore - now, ALARM_MS.least);
    await wakeAt(this.#ctx, pacer.host, now + Math.min(inMs, ALARM_MS.most));
  }

  /** Hands parked requests back to the runner, which alone knows how many the crawl can take. */
  async wake(batch: BatchContext): Promise<void> {
    const { host } = this.pacer;
    await this.prepare();
    const room = this.#notBefore > batch.ports.clock.now() ? 0 : Math.max(0, this.#room);
    const hasMore = await unpark(batch, host, room);
    if (batch.crawl.isRanked) {
      const [next] = await listParked(batch, host, 1);
      this.bestParked = next && (next.value[0]!.priority ?? 0);
    }
    if (hasMore) await this.queue(0, room);
  }
}
