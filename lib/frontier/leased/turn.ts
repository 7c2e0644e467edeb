import { allFinished } from '../../base/concurrency.ts';
import type { PageJob } from '../../model/jobs.ts';
import { sleep } from '../../ports/clock.ts';
import type { Outgoing } from '../../ports/queues.ts';
import { inState } from '../../state/rows.ts';
import type { BatchContext } from '../../worker/context.ts';
import { PATIENCE_MS, Wait } from '../../worker/frontier.ts';
import { ALARM_STEP_MS, wakeAt } from '../alarms.ts';
import { Lease, RENEWAL_MS } from '../lease.ts';
import { type Keeper, Pacer } from '../pacer.ts';
import { listParked, type Parked } from '../parking.ts';
import type { Outbox } from './outbox.ts';

/** What the turns of one batch share. */
export interface Work {
  readonly outbox: Outbox;
  /** When the batch stops starting downloads. */
  readonly endsAt: number;
  /** A suspect must not take other requests with it. */
  readonly solo: boolean;
  fetch(this: void, job: PageJob): Promise<Outgoing | Wait | undefined>;
  /** Wakes a slow host together with the batch's others. */
  passOn(this: void, host: string): void;
  /** The batch lasts until this has ended, and fails if it does. */
  begin(this: void, task: Promise<unknown>): void;
}

/** A host with a shorter delay than this is fast: its worker is not idle, and takes several entries ahead. */
const FAST_MS = 100;
const FAST_ENTRIES = 5;
/** How soon to look again: for parked requests, for a pause that another lane was asked for, or for a lane. */
const AGAIN_MS = 250;

/**
 * One batch's turn at a host. While it holds the host it downloads the parked requests itself, as sending them round
 * the queue would leave the host idle between one batch and the next.
 */
export class Turn implements Keeper {
  readonly pacer: Pacer;
  readonly #batch: BatchContext;
  readonly #work: Work;
  readonly #lease: Lease;
  #endsAt: number;
  #firstLook: Promise<void> | undefined;
  #isRunning = false;
  #rouse: (() => void) | undefined;
  #isWoken = false;
  /** The requests for the host, the batch's own and parked ones, and the parked entries, that have not ended. */
  #jobs = 0;
  #entries = 0;
  #lookedAt = 0;
  #listAt = 0;
  #recruitAt = 0;
  /** Parked requests wait for something other than the host's pace until then. */
  #notBefore = 0;

  constructor(batch: BatchContext, host: string, work: Work) {
    this.#batch = batch;
    this.#work = work;
    this.#endsAt = work.endsAt;
    this.pacer = new Pacer(batch, host, this);
    this.#lease = new Lease(batch, this.pacer, !work.solo);
  }

  get #now(): number {
    return this.#batch.ports.clock.now();
  }

  get isOpen(): boolean {
    return this.#lease.isOpen;
  }

  /** Whether the worker mostly waits for this host, and would go on doing so. */
  get isSlow(): boolean {
    const { pacer } = this;
    return this.isOpen && pacer.delayMs >= FAST_MS && (pacer.isTaking || pacer.waiting > 0);
  }

  get hasRoom(): boolean {
    const { queued, delayMs, freeAt } = this.pacer;
    return this.isOpen && (queued > 0 ? delayMs : freeAt - this.#now) <= PATIENCE_MS;
  }

  get openUntil(): number {
    return this.isOpen ? this.#endsAt : 0;
  }

  prepare(): Promise<void> | undefined {
    this.onChange();
    return this.#firstLook;
  }

  onChange(): void {
    if (this.#isRunning) return this.#rouse?.();
    this.#isRunning = true;
    this.#work.begin(this.#run().catch((error: unknown) => this.#fail(error)));
  }

  /** Takes the host's parked requests if it is free, or else stands in line for it. */
  wake(): void {
    if (this.isOpen) this.#lease.drains = true;
    else this.#isWoken = true;
    this.onChange();
  }

  /** For requests that have been parked. A holder that answers for them looks for them as it leaves. */
  async queue(notBefore = 0): Promise<void> {
    if (!this.#lease.drains) await this.#lease.queue(notBefore, this.#endsAt);
  }

  /** Starts no download after `at`. Its parked requests are then left alone until `notBefore`. */
  endBy(at: number, notBefore = 0): void {
    this.#endsAt = Math.min(this.#endsAt, at);
    this.#notBefore = Math.max(this.#notBefore, notBefore);
    this.pacer.advance();
  }

  /** Downloads one of the host's requests, and keeps the lease for it. Gives why it has to wait, if it does. */
  async fetch(job: PageJob): Promise<Wait | undefined> {
    this.#jobs++;
    try {
      const result = await this.#work.fetch(job);
      if (result instanceof Wait) return (this.#work.outbox.park(job, result), result);
      // A slow host with more in hand has no need of this page's links yet.
      const canWait = this.pacer.delayMs >= FAST_MS && this.#jobs > 1 && !this.#batch.crawl.isRanked;
      if (result) this.#work.outbox.send(result, canWait && result.message.type === 'response');
      return undefined;
    } finally {
      this.#jobs--;
      this.#rouse?.();
    }
  }

  /** Whether it has a use for the host, or something in hand. */
  get #isBusy(): boolean {
    return this.pacer.isBusy || this.#entries + (this.isOpen ? this.#jobs : 0) > 0;
  }

  get #lookAt(): number {
    const { pacer, isOpen } = this;
    const hasNews = pacer.hasUnsavedPause || (isOpen ? !pacer.isSole && pacer.delayMs > 0 : this.#lease.drains);
    if (hasNews || this.#isWoken || !this.#isBusy) return 0;
    return this.#lookedAt + ((isOpen ? this.#lease.lanes > 1 : pacer.waiting > 0) ? AGAIN_MS : RENEWAL_MS);
  }

  get #takeAt(): number {
    const { pacer } = this;
    const ahead = pacer.delayMs < FAST_MS ? 3 * pacer.slots : 1;
    // Until a request is on the wire, the host's next start looks nearer than it is.
    const unsent = this.#jobs - pacer.active + (pacer.isStarting ? 1 : 0);
    const wantsMore = this.#lease.drains && this.#notBefore === 0 && unsent < ahead;
    return wantsMore && pacer.isTaking ? this.#listAt : Infinity;
  }

  /** Takes, renews and gives up the lease as the pacer needs it, until nothing is left to do. */
  async #run(): Promise<void> {
    const { clock } = this.#batch.ports;
    await (this.#firstLook ??= this.#look(true));
    // The request that it is for comes to the pacer first.
    await sleep(clock, 0);
    while (!this.pacer.failure && (this.#isBusy || this.#isWoken || this.#lease.isListed || this.#lease.drains)) {
      const [lookAt, takeAt, now] = [this.#lookAt, this.#takeAt, this.#now];
      if (takeAt <= now && (lookAt > now || !this.#isBusy)) await this.#takeParked();
      else if (lookAt <= now) await this.#look(this.#isWoken);
      else {
        let cancel!: () => void;
        await new Promise<void>(
          (rouse) => (cancel = clock.after(Math.min(lookAt, takeAt) - now, (this.#rouse = rouse))),
        );
        cancel();
      }
    }
    this.#isRunning = false;
  }

  /** Turns every request away, and leaves the lease to expire. */
  #fail(error: unknown): never {
    this.#lease.close();
    this.#lease.drains = false;
    this.pacer.fail(error);
    this.#rouse?.();
    throw error;
  }

  /** `isAsked` makes it try for the host though no request waits at the pacer. */
  async #look(isAsked: boolean): Promise<void> {
    const [{ pacer }, lease, isWoken] = [this, this.#lease, this.#isWoken];
    this.#isWoken = false;
    await pacer.limits.refresh();
    // Until a request is on the wire, the next holder could not know when its delay ends.
    const isWanted =
      isAsked || pacer.waiting > 0 || (lease.isOpen && pacer.isStarting) || (pacer.isTaking && this.#isBusy);
    if (!isWanted) lease.close();
    const backAt = lease.isOpen ? undefined : await this.#leave();
    await this.#negotiate(isWanted, backAt);
    if (!isWoken) return;
    if (lease.isOpen) lease.drains = true;
    // With nothing parked the chain of wake-ups ends here.
    else if ((await listParked(this.#batch, pacer.host, 1)).length > 0) await this.queue();
  }

  async #negotiate(isWanted: boolean, backAt?: number): Promise<void> {
    const at = await this.#lease.negotiate(isWanted ? this.#endsAt : undefined, backAt);
    this.#lookedAt = this.#now;
    if (at === undefined) return;
    const { delayMs, host } = this.pacer;
    const isSoon = delayMs >= FAST_MS && delayMs <= PATIENCE_MS && at <= this.#now + PATIENCE_MS - ALARM_STEP_MS;
    if (isSoon && this.#notBefore === 0) this.#work.passOn(host);
    else await wakeAt(this.#batch, host, at);
  }

  /** Hands on what it has. If its crawl is to join the line, it gives the time before which that is of no use. */
  async #leave(): Promise<number | undefined> {
    const lease = this.#lease;
    if (lease.holds.size > 0) await this.#work.outbox.flush();
    if (!lease.drains) return undefined;
    lease.drains = false;
    const held = new Set([...lease.holds, ...lease.heldElsewhere]);
    const parked = await listParked(this.#batch, this.pacer.host, held.size + 1);
    if (parked.length === 0) return undefined;
    // Whoever has them in hand may die.
    return parked.every(({ sort }) => held.has(sort)) ? this.#now + 2 * RENEWAL_MS : this.#notBefore;
  }

  async #takeParked(): Promise<void> {
    const [{ pacer }, batch, lease] = [this, this.#batch, this.#lease];
    // What is taken ahead can no longer be overtaken by a higher priority, or go to another lane.
    const most = lease.lanes > 1 ? Math.min(Math.ceil(pacer.slots / 4), FAST_ENTRIES) : FAST_ENTRIES;
    const wanted = pacer.delayMs < FAST_MS && !batch.crawl.isRanked ? most : 1;
    const listed = await listParked(batch, pacer.host, wanted, new Set([...lease.holds, ...lease.heldElsewhere]));
    if (listed.length < wanted) this.#listAt = this.#now + AGAIN_MS;
    if (listed.length === 0) return;
    for (const { sort } of listed) lease.holds.add(sort);
    if (!pacer.isSole) {
      await this.#negotiate(true);
      if (lease.hasFreeLane && listed.length === wanted && this.#now >= this.#recruitAt) {
        this.#recruitAt = this.#now + RENEWAL_MS;
        await wakeAt(batch, pacer.host, 0);
      }
    }
    for (const sort of lease.heldElsewhere) lease.holds.delete(sort);
    const entries = listed.filter(({ sort }) => lease.holds.has(sort));
    const messages = entries.flatMap((entry) => entry.value.map((job) => ({ job, entry })));
    const open = await inState(batch, ['open'], messages);
    const tasks: Promise<void>[] = [];
    for (const entry of entries) {
      const jobs = open.filter((message) => message.entry === entry).map(({ job }) => job);
      // A request that is parked twice is taken from its first entry. That may be one that another worker is about to
      // delete, as it has parked the request anew, so the later entry must stay until the request has ended.
      const isRepeat = open.some(({ job, entry: own }) => own !== entry && entry.value.some(({ id }) => id === job.id));
      tasks.push(this.#fetchEntry(entry, jobs, isRepeat ? tasks : []));
    }
    for (const task of tasks) this.#work.begin(task.catch((error: unknown) => this.#fail(error)));
  }

  async #fetchEntry(entry: Parked, jobs: readonly PageJob[], earlier: readonly Promise<void>[]): Promise<void> {
    const fetchOne = async (job: PageJob): Promise<void> => {
      const wait = await this.fetch(job);
      // Those behind it would wait for the same.
      if (wait && (wait.host !== this.pacer.host || wait.notBefore > this.pacer.freeAt))
        this.#notBefore = Math.max(this.#notBefore, wait.notBefore, 1);
    };
    this.#entries++;
    await allFinished([...jobs.map(fetchOne), ...earlier]);
    this.#work.outbox.discard(entry, () => this.#lease.holds.delete(entry.sort));
    this.#entries--;
    this.onChange();
  }
}
