import { performance } from 'node:perf_hooks';
import { crawlPartition } from '../protocol/partitions.ts';
import { throughPort } from '../spider/failure.ts';
import type { Response } from '../spider/response.ts';
import type { Run, Setup } from '../stages/run.ts';
import type { Worker } from '../stages/worker.ts';
import { setAlarm } from './alarms.ts';
import { mergePace, readHost, updateHost } from './host-state.ts';
import { Pacer, type Passage } from './pacer.ts';
import { unpark } from './parking.ts';
import { PATIENCE_MS, Wait } from './wait.ts';

/** Requests that wait in memory for one host, beyond what the runner keeps in hand anyway. */
const MAX_WAITING = 128;
const MAX_HELD_UP = 2000;
/** A request is held up once the process has had nothing to do for this long while it waited. */
const IDLE_MS = 20;
/** Alarms are near, so that a stop, a throttle or a resume takes effect with no word to the gate. */
const ALARM_MS = { least: 50, most: 2000 };
const FORGOTTEN_AFTER_MS = 60_000;

interface Host {
  readonly pacer: Pacer;
  /** The end of the pause, as the ledger has it. */
  savedPause: number;
  /** Parked requests wait for something else until then, such as robots.txt. */
  notBefore: number;
  /** A moving average of the time that a download takes. */
  latencyMs: number;
}

/** For each request that waits in a worker's memory, oldest first, how long the process had been idle when it came. */
const waiting = new WeakMap<Worker, Set<{ idleMs: number }>>();

function waitingIn(worker: Worker): Set<{ idleMs: number }> {
  if (!waiting.has(worker)) waiting.set(worker, new Set());
  return waiting.get(worker)!;
}

/**
 * How many of the requests in hand only wait for a slow host, so that the runner may take as many more.
 * It goes by idle time, not by the clock: when the processor is what holds a crawl back, taking more would only park more.
 */
export function heldUp(worker: Worker): number {
  const before = performance.nodeTiming.idleTime - IDLE_MS;
  let count = 0;
  for (const { idleMs } of waitingIn(worker)) if (idleMs > before || ++count === MAX_HELD_UP) break;
  return count;
}

/** Counts a request as held up, should the wait be long, until the function returned is called. */
export function beginWaiting(worker: Worker): () => void {
  const all = waitingIn(worker);
  const mark = { idleMs: performance.nodeTiming.idleTime };
  all.add(mark);
  return () => all.delete(mark);
}

/** The gate of a worker that runs its crawl alone. It paces in memory, so a kill leaves no lease behind. */
export class LocalGate {
  readonly #setup: Setup;
  readonly #hosts = new Map<string, Host>();
  #tidyAtSize = 1000;
  #resumedAt: Promise<number> | undefined;

  constructor(setup: Setup) {
    this.#setup = setup;
  }

  #host(name: string): Host {
    let host = this.#hosts.get(name);
    if (host) return host;
    if (this.#hosts.size >= this.#tidyAtSize) {
      const before = this.#setup.ports.clock.now() - FORGOTTEN_AFTER_MS;
      for (const [other, { pacer }] of this.#hosts)
        if (pacer.active + pacer.waiting === 0 && pacer.freeAt < before) this.#hosts.delete(other);
      this.#tidyAtSize += this.#hosts.size;
    }
    this.#hosts.set(name, (host = { pacer: new Pacer(this.#setup, name), savedPause: 0, notBefore: 0, latencyMs: 0 }));
    return host;
  }

  /** When this run took over from an earlier one of the crawl, or 0 if it is the first. */
  async #takeOver(): Promise<number> {
    const { ports, context } = this.#setup;
    const mark = { partition: crawlPartition(context.crawlId, 'alarms'), sort: '#begun', tag: 'begun', value: true };
    const [result] = await ports.ledger.put([{ ...mark, if: 'absent' }]);
    return result!.written ? 0 : ports.clock.now();
  }

  /** Takes in what other processes have changed: a throttle, and a pause that was begun or lifted. */
  async #refresh(host: Host): Promise<void> {
    const { ports, context } = this.#setup;
    const { pacer } = host;
    // A killed run may have sent a request at its last moment. To note each send would cost a write to disk.
    const resumedAt = await (this.#resumedAt ??= this.#takeOver());
    pacer.pace.lastAt = Math.max(pacer.pace.lastAt, resumedAt);
    const { pausedUntil } = (await readHost(ports.ledger, pacer.host)).pace;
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
  async #savePause(host: Host): Promise<void> {
    const { pacer } = host;
    const { pausedUntil } = pacer.pace;
    await updateHost(this.#setup.ports, pacer.host, (state) => ({
      ...state,
      pace: mergePace(state.pace, { ...state.pace, pausedUntil }),
    }));
    host.savedPause = pausedUntil;
  }

  #intervalMs({ pacer, latencyMs }: Host): number {
    return Math.max(pacer.delayMs, latencyMs / pacer.limits.concurrency);
  }

  /** How many more requests may wait in memory: those that would start soon. */
  #room(host: Host): number {
    const { pacer } = host;
    const { ports, settings } = this.#setup;
    const leftMs = PATIENCE_MS - Math.max(0, pacer.freeAt - ports.clock.now());
    if (leftMs < 0) return 0;
    const inTime = Math.floor(leftMs / Math.max(pacer.delayMs, 0.001)) + 1;
    const wanted = Math.max(leftMs / Math.max(this.#intervalMs(host), 0.001), 2 * settings.concurrentRequests);
    return Math.min(inTime, Math.ceil(wanted), MAX_WAITING + 2 * settings.concurrentRequests) - pacer.waiting;
  }

  async pass(name: string, passage: Passage): Promise<Response> {
    const { worker, ports } = this.#setup;
    const host = this.#host(name);
    const { pacer } = host;
    if (pacer.limits.isStale) await throughPort(this.#refresh(host));
    if (passage.patientUntil === undefined && this.#room(host) <= 0) throw new Wait(name, pacer.freeAt);
    const endWaiting = beginWaiting(worker);
    const send: Passage['send'] = async (onSent) => {
      const startedAt = ports.clock.now();
      const response = await passage.send(onSent);
      host.latencyMs += (ports.clock.now() - startedAt - host.latencyMs) / 8;
      return response;
    };
    try {
      return await pacer.pass({ ...passage, send }, endWaiting);
    } finally {
      endWaiting();
      if (pacer.pace.pausedUntil > host.savedPause) await throughPort(this.#savePause(host));
    }
  }

  /** Sets the alarm for requests that were parked: when about half of those in memory will have started. */
  async parked(run: Run, name: string, notBefore = 0, released = 0): Promise<void> {
    const host = this.#host(name);
    const { pacer } = host;
    const now = run.ports.clock.now();
    if (notBefore > pacer.freeAt) host.notBefore = notBefore;
    const busyMs = ((pacer.waiting + released) * this.#intervalMs(host)) / 2;
    const inMs = Math.max(busyMs, pacer.freeAt - now - PATIENCE_MS / 2, host.notBefore - now, ALARM_MS.least);
    await setAlarm(run, run.crawl.id, name, now + Math.min(inMs, ALARM_MS.most));
  }

  /** Hands parked requests back to the runner, which alone knows how many the crawl can take. */
  async wake(run: Run, name: string): Promise<void> {
    const host = this.#host(name);
    if (host.pacer.limits.isStale) await this.#refresh(host);
    const room = host.notBefore > run.ports.clock.now() ? 0 : Math.max(0, this.#room(host));
    if (await unpark(run, name, room)) await this.parked(run, name, 0, room);
  }
}
