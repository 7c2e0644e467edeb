import { slices } from '../../base/collections.ts';
import { sha1 } from '../../base/hash.ts';
import { uniqueToken } from '../../ports/clock.ts';
import { updateEntry } from '../../state/entries.ts';
import type { BatchContext } from '../../worker/context.ts';
import { PATIENCE_MS } from '../../worker/frontier.ts';
import { RENEWAL_MS } from '../lease.ts';
import type { Pacer } from '../pacer.ts';
import { marked, queueOf, slotCount } from '../roles.ts';

/** The batch that waits out slow hosts' delays until a time, and the hosts that other batches have handed to it. */
interface Gatherer {
  readonly batch: string;
  readonly crawl: string;
  readonly until: number;
  readonly handed: readonly string[];
  /** How many it can be handed. */
  readonly room?: number;
}

const WORKERS_EACH = 4;
const MAX_HOSTS = 50;
/** Time for the batch that follows a gatherer to take its place. */
const KEPT_MS = 2 * RENEWAL_MS + 1000;
/** Time for a turn's last downloads to end, so that their hosts go on with the rest. */
const LAST_MS = 400;

/**
 * A worker that waits out a host's delays is lost to every other host, and a stack may have only two. So one batch in
 * every few workers gathers such hosts. At the end of its turn one wake-up passes them all, and its name, to the next.
 *
 * It is only advice. Leases keep the limits, and a host that is handed over still gets its wake-up.
 */
export class Gathering {
  isGatherer: boolean;
  readonly #batch: BatchContext;
  readonly #groups: number;
  readonly #endsAt: number;
  readonly #name: string;
  /** The hosts like its own that one worker's slots can serve. */
  #most = MAX_HOSTS;
  #hosts: string[] = [];
  #cancelTimer: (() => void) | undefined;
  #sent = Promise.resolve();

  constructor(batch: BatchContext, workers: number, endsAt: number, name: string | undefined) {
    this.#batch = batch;
    this.#groups = Math.max(1, Math.floor(workers / WORKERS_EACH));
    this.#endsAt = endsAt;
    this.#name = name ?? uniqueToken(batch.ports.clock);
    this.isGatherer = name !== undefined;
  }

  #update(change: (held: Gatherer | undefined, now: number) => Gatherer | undefined): Promise<Gatherer | undefined> {
    const { ports } = this.#batch;
    const key = { partition: `#gathering ${parseInt(sha1(this.#name).slice(0, 8), 16) % this.#groups}`, sort: 'gate' };
    return updateEntry<Gatherer>(ports, key, (held) => change(held, ports.clock.now()));
  }

  /**
   * Becomes the gatherer if there is none. If another batch is, it hands that these hosts, as far as there is room.
   * Gives the hosts that the gatherer has been handed and has yet to take.
   */
  async gather(pacers: readonly Pacer[]): Promise<readonly string[]> {
    if (pacers.length === 0) return [];
    const { context } = this.#batch;
    const [batch, until, crawl] = [this.#name, this.#endsAt, marked(this.#batch, context.crawlId)];
    const slotsEach = pacers.reduce((sum, { latencyMs, delayMs }) => sum + latencyMs / delayMs, 0) / pacers.length;
    this.#most = Math.max(1, Math.min(MAX_HOSTS, Math.floor(slotCount(this.#batch) / slotsEach)));
    const hosts = pacers.map(({ host }) => host);
    const room = Math.max(0, this.#most - hosts.length);
    const stands = (await this.#update((held, now) => {
      if (!held || (held.batch === batch ? held.until < until : held.until + KEPT_MS <= now))
        return { batch, crawl, until, handed: [], room };
      if (held.batch === batch) {
        const handed = held.handed.filter((host) => !hosts.includes(host));
        return handed.length < held.handed.length ? { ...held, handed, room } : undefined;
      }
      if (held.crawl !== crawl || held.until <= now + 2 * RENEWAL_MS) return undefined;
      const handed = [...new Set([...held.handed, ...hosts])].slice(0, held.room ?? 0);
      return handed.length > held.handed.length ? { ...held, handed } : undefined;
    }))!;
    this.isGatherer = stands.batch === batch;
    return stands.crawl === crawl && stands.until > this.#now + RENEWAL_MS ? stands.handed : [];
  }

  get #now(): number {
    return this.#batch.ports.clock.now();
  }

  /** Wakes the host soon, with the others whose turns end about now. A failure is reported by `end`. */
  passOn(host: string): void {
    this.#hosts.push(host);
    const leftMs = this.#endsAt - this.#now;
    const waitMs = LAST_MS + (leftMs > 0 && leftMs <= PATIENCE_MS ? leftMs : 0);
    this.#cancelTimer ??= this.#batch.ports.clock.after(waitMs, () => void this.#send().catch(() => {}));
  }

  #send(): Promise<void> {
    const { ports, crawl } = this.#batch;
    this.#cancelTimer?.();
    this.#cancelTimer = undefined;
    const wakeUps = slices(this.#hosts.splice(0), this.#most).map(([host, ...others]) => {
      const gatherer = this.isGatherer && this.#now >= this.#endsAt - PATIENCE_MS ? this.#name : undefined;
      if (gatherer) this.isGatherer = false;
      return { message: { type: 'wake', crawl: crawl.id, host: host!, others, gatherer } as const };
    });
    if (wakeUps.length === 0) return this.#sent;
    return (this.#sent = this.#sent.then(() => ports.queues.send(queueOf(this.#batch), wakeUps)));
  }

  /** A gatherer with none to follow it gives up its place, or hosts would be handed to nobody. */
  async end(): Promise<void> {
    await this.#send();
    if (!this.isGatherer) return;
    await this.#update((held) => (held?.batch === this.#name ? { ...held, until: 0 } : undefined)).catch(() => {});
  }
}
