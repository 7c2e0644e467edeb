import type { PageJob } from '../../model/jobs.ts';
import { throughPort } from '../../model/request/errors.ts';
import { hostOf } from '../../model/web/host-name.ts';
import type { Response } from '../../spider/response/response.ts';
import { crawlPartition } from '../../state/partitions.ts';
import type { BatchContext, CrawlContext } from '../../worker/context.ts';
import { type HostGate, type Passage, PATIENCE_MS, Wait } from '../../worker/frontier.ts';
import { setAlarm } from '../alarms.ts';
import { mergePace, readHost, updateHost } from '../host-state.ts';
import { Pacer } from '../pacer.ts';
import { listParked, unpark } from '../parking.ts';
import { beginWaiting, isCrowded } from '../waiting.ts';
import { HostTurns } from './host-turns.ts';

/** Requests that wait in memory for one host, beyond what the runner keeps in hand anyway. */
const MAX_WAITING = 128;

/** Alarms are near, so that a stop, a throttle or a resume takes effect with no word to the gate. */
const ALARM_MS = { least: 50, most: 2000 };
const FORGOTTEN_AFTER_MS = 60_000;
const STARTUP_MS = 200;

interface Host {
  readonly pacer: Pacer;
  /** The end of the pause, as the ledger has it. */
  savedPause: number;
  /** Parked requests wait for something else until then, such as robots.txt. */
  notBefore: number;
  /** A moving average of the time that a download takes. */
  latencyMs: number;
  answers: number;
  /** The highest priority among its parked requests, in a crawl that has priorities. */
  bestParked?: number;
}

/** The gate of a crawl that runs in one process. It paces in memory, and writes to the ledger only what others must know. */
export class LocalGate implements HostGate {
  readonly #ctx: CrawlContext;
  readonly #hosts = new Map<string, Host>();
  #tidyAtSize = 1000;
  #resumedAt: Promise<number> | undefined;

  readonly #turns: HostTurns;

  constructor(ctx: CrawlContext, hasCompany: () => boolean) {
    this.#ctx = ctx;
    this.#turns = new HostTurns(ctx, hasCompany);
  }

  #host(name: string): Host {
    let host = this.#hosts.get(name);
    if (host) return host;
    if (this.#hosts.size >= this.#tidyAtSize) {
      const before = this.#ctx.ports.clock.now() - FORGOTTEN_AFTER_MS;
      for (const [other, { pacer }] of this.#hosts)
        if (pacer.active + pacer.queued === 0 && pacer.freeAt < before) this.#hosts.delete(other);
      this.#tidyAtSize += this.#hosts.size;
    }
    this.#hosts.set(
      name,
      (host = { pacer: new Pacer(this.#ctx, name), savedPause: 0, notBefore: 0, latencyMs: 0, answers: 0 }),
    );
    return host;
  }

  /** When this run took over from an earlier one of the crawl, or 0 if it is the first. */
  async #takeOver(): Promise<number> {
    const { ports, context } = this.#ctx;
    const mark = { partition: crawlPartition(context.crawlId, 'alarms'), sort: '#begun', tag: 'begun', value: true };
    const [result] = await ports.ledger.put([{ ...mark, if: 'absent' }]);
    return result!.written ? 0 : ports.clock.now();
  }

  /** Takes in what other processes have changed: a throttle, and a pause that was begun or lifted. */
  async #refresh(host: Host): Promise<void> {
    const { ports, context } = this.#ctx;
    const { pacer } = host;
    // A killed run may have sent a request at its last moment. To note each send would cost a write to disk.
    const resumedAt = await (this.#resumedAt ??= this.#takeOver());
    pacer.pace.lastAt = Math.max(pacer.pace.lastAt, resumedAt);
    const { pausedUntil, nextAt } = (await readHost(ports.ledger, pacer.host)).pace;
    pacer.pace.nextAt = Math.max(pacer.pace.nextAt, nextAt);
    if (pausedUntil !== host.savedPause && pacer.pace.pausedUntil === host.savedPause) {
      pacer.pace.pausedUntil = host.savedPause = pausedUntil;
      host.notBefore = 0;
      if (pausedUntil > ports.clock.now() + PATIENCE_MS) {
        context.log.warning(`${pacer.host} asked earlier for a pause until ${new Date(pausedUntil).toISOString()}.`);
      }
    }
    await pacer.limits.refresh();
    pacer.advance();
  }

  /** A pause outlasts the process, so that running the command again does not break it. */
  async #savePace(host: Host): Promise<void> {
    const pace = { ...host.pacer.pace, pauses: 0, autoDelayMs: undefined };
    await updateHost(this.#ctx.ports, host.pacer.host, (state) => ({ ...state, pace: mergePace(state.pace, pace) }));
    host.savedPause = pace.pausedUntil;
  }

  /** Leaves word of the delays that would outlast the start of the next command. */
  async close(): Promise<void> {
    await this.#turns.close();
    const soon = this.#ctx.ports.clock.now() + STARTUP_MS;
    for (const host of this.#hosts.values()) if (host.pacer.pace.nextAt > soon) await this.#savePace(host);
  }

  #intervalMs({ pacer, latencyMs }: Host): number {
    return Math.max(pacer.delayMs, latencyMs / pacer.limits.concurrency);
  }

  /** How many more requests may wait in memory: those that would start soon. */
  #room(host: Host): number {
    const { pacer } = host;
    const { ports, settings, worker } = this.#ctx;
    const leftMs = PATIENCE_MS - Math.max(0, pacer.freeAt - ports.clock.now());
    if (leftMs < 0) return 0;
    const inTime = Math.floor(leftMs / Math.max(pacer.delayMs, 0.001)) + 1;
    const wanted = Math.max(leftMs / Math.max(this.#intervalMs(host), 0.001), 2 * settings.concurrentRequests);
    // Hosts that hang must not fill the room that all hosts share.
    const earned = isCrowded(worker) ? 2 + 2 * host.answers - pacer.active : Infinity;
    return Math.min(inTime, earned, Math.ceil(wanted), MAX_WAITING + 2 * settings.concurrentRequests) - pacer.queued;
  }

  async admit(name: string): Promise<() => void> {
    const host = this.#host(name);
    if (host.pacer.limits.isStale) await throughPort(this.#refresh(host));
    if (this.#room(host) <= 0) throw new Wait(name, host.pacer.freeAt);
    return host.pacer.admit();
  }

  async pass(name: string, passage: Passage): Promise<Response> {
    const { worker, ports } = this.#ctx;
    const host = this.#host(name);
    const { pacer } = host;
    if (pacer.limits.isStale) await throughPort(this.#refresh(host));
    if (passage.patientUntil === undefined && !passage.isAdmitted && this.#room(host) <= 0)
      throw new Wait(name, pacer.freeAt);
    this.#turns.want(pacer);
    const endWaiting = beginWaiting(worker);
    const send: Passage['send'] = async (onSent) => {
      const startedAt = ports.clock.now();
      endWaiting();
      const response = await passage.send(onSent).finally(beginWaiting(worker, 'downloading'));
      host.latencyMs += (ports.clock.now() - startedAt - host.latencyMs) / 8;
      host.answers++;
      return response;
    };
    // A host's only request waits for the worker's slots and not for its host, so taking more requests would not help.
    const onAdmitted = (): void => (pacer.active === 1 ? endWaiting() : undefined);
    try {
      return await pacer.pass({ ...passage, send }, onAdmitted);
    } finally {
      endWaiting();
      if (pacer.pace.pausedUntil > host.savedPause) await throughPort(this.#savePace(host));
    }
  }

  /** Sets the alarm for requests that were parked: when about half of those in memory will have started. */
  async parked(batch: BatchContext, name: string, notBefore = 0, released = 0): Promise<void> {
    const host = this.#host(name);
    const { pacer } = host;
    const now = batch.ports.clock.now();
    if (notBefore > pacer.freeAt) host.notBefore = notBefore;
    const busyMs = ((pacer.queued + released) * this.#intervalMs(host)) / 2;
    const inMs = Math.max(busyMs, pacer.freeAt - now - PATIENCE_MS / 2, host.notBefore - now, ALARM_MS.least);
    await setAlarm(batch, batch.crawl.id, name, now + Math.min(inMs, ALARM_MS.most));
  }

  /** Hands parked requests back to the runner, which alone knows how many the crawl can take. */
  async wake(batch: BatchContext, name: string): Promise<void> {
    const host = this.#host(name);
    if (host.pacer.limits.isStale) await this.#refresh(host);
    const room = host.notBefore > batch.ports.clock.now() ? 0 : Math.max(0, this.#room(host));
    const hasMore = await unpark(batch, name, room);
    if (batch.crawl.isRanked) {
      const [next] = await listParked(batch, name, 1);
      host.bestParked = next && (next.value[0]!.priority ?? 0);
    }
    if (hasMore) await this.parked(batch, name, 0, room);
  }

  /** Runs `fetch`, unless the job would overtake a parked one of a higher priority. */
  async inOrder<T>({ request, priority = 0 }: PageJob, fetch: () => Promise<T | Wait>): Promise<T | Wait> {
    const name = hostOf(new URL(request.url));
    if (priority < (this.#host(name).bestParked ?? priority)) return new Wait(name);
    const result = await fetch();
    const host = result instanceof Wait ? this.#host(result.host) : undefined;
    if (host) host.bestParked = Math.max(priority, host.bestParked ?? priority);
    return result;
  }
}
