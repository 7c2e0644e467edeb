import { allFinished } from '../base/concurrency.ts';
import { uniqueToken } from '../ports/clock.ts';
import type { PageJob } from '../protocol/jobs.ts';
import { throughPort } from '../spider/failure.ts';
import type { Response } from '../spider/response.ts';
import type { Run } from '../stages/run.ts';
import { setAlarm } from './alarms.ts';
import { type Batch, Holder, type Work } from './holder.ts';
import { hostOf } from '../http/host-name.ts';
import { joinLongTurn } from './long-turn.ts';
import type { Passage } from './pacer.ts';
import { listParked } from './parking.ts';
import { Turn } from './turn.ts';
import { PATIENCE_MS, Wait } from './wait.ts';

/** How long a batch goes on starting downloads. Then other crawls get the host, and other hosts the worker. */
const TURN_MS = 20_000;
/** The part of a function's time in which downloads may start. The rest is theirs to end in. */
const STARTING_SHARE = 0.25;

/** The gate of one batch among many workers. It takes a lease on each host that the batch comes to. */
export class SharedGate {
  readonly #run: Run;
  readonly #batch: Batch;
  readonly #id: string;
  readonly #endsAt: number;
  /** By host, the latest try for a lease. */
  readonly #holders = new Map<string, Promise<Holder>>();
  /** By host, the batch's own requests that have not ended. Its lease is kept for them. */
  readonly #unfinished = new Map<string, number>();
  /** The hosts that other batches handed to this one. */
  readonly #taken = new Set<string>();
  readonly #running: Promise<void>[] = [];

  constructor(run: Run, work: Work) {
    const { ports } = run;
    this.#run = run;
    this.#endsAt = ports.clock.now() + Math.min(TURN_MS, ports.remainingMs() * STARTING_SHARE);
    this.#id = uniqueToken(ports.clock);
    this.#batch = {
      ...work,
      unfinished: (host) => this.#unfinished.get(host) ?? 0,
      turnFor: (host) => this.#turnFor(host),
    };
  }

  #hold(host: string, mustDrain: boolean, pollUntil?: number): Promise<Holder> {
    const turn = new Turn(this.#run, host, this.#endsAt, () => this.#batch.unfinished(host));
    const holder = new Holder(this.#run, turn, this.#batch);
    const begun = turn.begin(mustDrain, pollUntil).then(() => holder);
    this.#holders.set(host, begun);
    this.#keep(begun.then(() => (turn.isOpen ? holder.run() : undefined)));
    return begun;
  }

  #keep(task: Promise<void>): void {
    // `end` reports it.
    task.catch(() => {});
    this.#running.push(task);
  }

  async #turnFor(host: string): ReturnType<Batch['turnFor']> {
    // A turn ends early when its next start would come too late, and the batch that follows should find it free.
    const { batch, crawl, handed } = await joinLongTurn(this.#run, this.#id, this.#endsAt - PATIENCE_MS, host);
    if (batch !== this.#id) return crawl === this.#run.crawl.id && handed.includes(host) ? 'handed' : 'short';
    for (const other of handed) {
      if (!this.#taken.has(other)) this.#keep(this.wake(other));
      this.#taken.add(other);
    }
    return 'long';
  }

  /** Downloads one of the batch's own requests. */
  async fetch(job: PageJob): Promise<void> {
    const host = hostOf(new URL(job.request.url));
    this.#unfinished.set(host, this.#batch.unfinished(host) + 1);
    try {
      await this.#batch.fetch(job);
    } finally {
      this.#unfinished.set(host, this.#unfinished.get(host)! - 1);
      await this.#holders.get(host)?.then((holder) => holder.stir());
    }
  }

  async pass(host: string, passage: Passage): Promise<Response> {
    const { patientUntil } = passage;
    const tried = this.#holders.get(host);
    let { turn } = await throughPort(tried ?? this.#hold(host, false, patientUntil));
    if (tried && !turn.isOpen && patientUntil !== undefined) {
      ({ turn } = await throughPort(this.#hold(host, false, patientUntil)));
    }
    if (!turn.isOpen) throw new Wait(host, turn.pacer.freeAt);
    return turn.pacer.pass(passage);
  }

  /** Takes the host's parked requests if it is free, or else stands in line for it. */
  async wake(host: string): Promise<void> {
    // A second try would be refused, and the requests that the first lease drains would then be parked again.
    const tried = this.#holders.get(host);
    if (tried && (await tried).turn.isOpen) return;
    const { turn } = await this.#hold(host, true);
    // With nothing parked the chain of wake-ups ends here.
    if (!turn.drains && (await listParked(this.#run, host, 1)).length > 0) await this.parked(host);
  }

  /** Sees to it that parked requests are woken. It comes after the parking, or a wake-up could miss them. */
  async parked(host: string, notBefore = 0): Promise<void> {
    const run = this.#run;
    const turn = new Turn(run, host, 0);
    const at = await turn.queue();
    await setAlarm(run, run.crawl.id, host, Math.max(at, notBefore > turn.pacer.freeAt ? notBefore : 0));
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
