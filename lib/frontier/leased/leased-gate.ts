import { allFinished } from '../../base/concurrency.ts';
import type { PageJob } from '../../model/jobs.ts';
import { throughPort } from '../../model/request/errors.ts';
import { hostOf } from '../../model/web/host-name.ts';
import { uniqueToken } from '../../ports/clock.ts';
import type { Response } from '../../spider/response/response.ts';
import type { BatchContext } from '../../worker/context.ts';
import { type HostGate, type Passage, PATIENCE_MS, Wait } from '../../worker/frontier.ts';
import { setAlarm } from '../alarms.ts';
import { inLane } from '../lanes.ts';
import { listParked } from '../parking.ts';
import { HostLease } from './host-lease.ts';
import { type BatchWork, LeaseKeeper, type Work } from './lease-keeper.ts';
import { joinLongTurn } from './long-turn.ts';

/** How long a batch goes on starting downloads. Then other crawls get the host, and other hosts the worker. */
const TURN_MS = 20_000;
/** The part of a function's time in which downloads may start. The rest is theirs to end in. */
const STARTING_SHARE = 0.25;

/** The gate of one batch among many workers. It takes a lease on each host that the batch comes to. */
export class LeasedGate implements HostGate {
  readonly #batch: BatchContext;
  readonly #work: BatchWork;
  readonly #id: string;
  readonly #endsAt: number;
  /** By host, the latest try for a lease. */
  readonly #keepers = new Map<string, Promise<LeaseKeeper>>();
  /** By host, the batch's own requests that have not ended. Its lease is kept for them. */
  readonly #unfinished = new Map<string, number>();
  /** The hosts that other batches handed to this one. */
  readonly #taken = new Set<string>();
  readonly #running: Promise<void>[] = [];

  constructor(batch: BatchContext, work: Work) {
    const { ports } = batch;
    this.#batch = batch;
    this.#endsAt = ports.clock.now() + Math.min(TURN_MS, ports.remainingMs() * STARTING_SHARE);
    this.#id = uniqueToken(ports.clock);
    this.#work = {
      ...work,
      unfinished: (host) => this.#unfinished.get(host) ?? 0,
      turnFor: (host) => this.#turnFor(host),
    };
  }

  #hold(host: string, mustDrain: boolean, pollUntil?: number): Promise<LeaseKeeper> {
    const lease = new HostLease(this.#batch, host, this.#endsAt, () => this.#work.unfinished(host));
    const keeper = new LeaseKeeper(this.#batch, lease, this.#work);
    const begun = lease.begin(mustDrain, pollUntil).then(() => keeper);
    this.#keepers.set(host, begun);
    this.#keep(begun.then(() => (lease.isOpen ? keeper.run() : undefined)));
    return begun;
  }

  #keep(task: Promise<void>): void {
    // `end` reports it.
    task.catch(() => {});
    this.#running.push(task);
  }

  async #turnFor(host: string): ReturnType<BatchWork['turnFor']> {
    // A turn ends early when its next start would come too late, and the batch that follows should find it free.
    const { batch, crawl, handed } = await joinLongTurn(this.#batch, this.#id, this.#endsAt - PATIENCE_MS, host);
    if (batch !== this.#id)
      return crawl === inLane(this.#batch, this.#batch.crawl.id) && handed.includes(host) ? 'handed' : 'short';
    for (const other of handed) {
      if (!this.#taken.has(other)) this.#keep(this.wake(other));
      this.#taken.add(other);
    }
    return 'long';
  }

  /** Downloads one of the batch's own requests. */
  async fetch(job: PageJob): Promise<void> {
    const host = hostOf(new URL(job.request.url));
    this.#unfinished.set(host, this.#work.unfinished(host) + 1);
    try {
      await this.#work.fetch(job);
    } finally {
      this.#unfinished.set(host, this.#unfinished.get(host)! - 1);
      await this.#keepers.get(host)?.then((keeper) => keeper.recheck());
    }
  }

  async admit(host: string): Promise<() => void> {
    const { pacer, isOpen } = (await throughPort(this.#keepers.get(host) ?? this.#hold(host, false))).lease;
    const waitMs = pacer.queued > 0 ? pacer.delayMs : pacer.freeAt - this.#batch.ports.clock.now();
    if (!isOpen || waitMs > PATIENCE_MS) throw new Wait(host, pacer.freeAt);
    return pacer.admit();
  }

  async pass(host: string, passage: Passage): Promise<Response> {
    const { patientUntil } = passage;
    const tried = this.#keepers.get(host);
    let { lease } = await throughPort(tried ?? this.#hold(host, false, patientUntil));
    if (tried && !lease.isOpen && patientUntil !== undefined) {
      ({ lease } = await throughPort(this.#hold(host, false, patientUntil)));
    }
    if (!lease.isOpen) throw new Wait(host, lease.pacer.freeAt);
    return lease.pacer.pass(passage);
  }

  /** Takes the host's parked requests if it is free, or else stands in line for it. */
  async wake(host: string): Promise<void> {
    // A second try would be refused, and the requests that the first lease drains would then be parked again.
    const tried = this.#keepers.get(host);
    if (tried && (await tried).lease.isOpen) return;
    const { lease } = await this.#hold(host, true);
    // With nothing parked the chain of wake-ups ends here.
    if (!lease.drains && (await listParked(this.#batch, host, 1)).length > 0) await this.parked(host);
  }

  /** Sees to it that parked requests are woken. It comes after the parking, or a wake-up could miss them. */
  async parked(host: string, notBefore = 0): Promise<void> {
    const batch = this.#batch;
    const lease = new HostLease(batch, host, 0);
    const at = await lease.queue();
    await setAlarm(
      batch,
      inLane(batch, batch.crawl.id),
      host,
      Math.max(at, notBefore > lease.pacer.freeAt ? notBefore : 0),
    );
  }

  /** Waits until every lease is given up. */
  async end(): Promise<void> {
    for (let count = 0; count < this.#running.length;) {
      count = this.#running.length;
      await Promise.allSettled(this.#running);
    }
    await allFinished(this.#running);
  }
}
