import { allFinished } from '../../base/concurrency.ts';
import type { PageJob } from '../../model/jobs.ts';
import { inState } from '../../state/rows.ts';
import type { BatchContext } from '../../worker/context.ts';
import type { Outgoing } from '../../ports/queues.ts';
import { PATIENCE_MS, type Wait } from '../../worker/frontier.ts';
import { ALARM_STEP_MS, wakeAt } from '../alarms.ts';
import type { Host } from '../gate.ts';
import { Lease, RENEWAL_MS } from '../lease.ts';
import type { Outbox } from '../outbox.ts';
import { Pacer } from '../pacer.ts';
import { listParked, type Parked } from '../parking.ts';

/** What the turns of one batch share. */
export interface Work {
  readonly outbox: Outbox;
  /** When the batch stops starting downloads. */
  readonly endsAt: number;
  /** A suspect must not take other requests with it. */
  readonly solo: boolean;
  /** Gives the job as it is to be parked, and what came of it. */
  fetch(this: void, job: PageJob): Promise<[PageJob, Outgoing | Wait | undefined]>;
  /** Wakes a slow host together with the batch's others. */
  passOn(this: void, host: string): void;
  /** Whether to keep a host, keep it briefly, leave it to the batch that gathers slow ones, or stop as the crawl has. */
  review(this: void, turn: Turn): Promise<'keep' | 'briefly' | 'handed' | 'stop'>;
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
export class Turn extends Lease implements Host {
  /** The requests for the host, the batch's own and parked ones, that have not ended. */
  unfinished = 0;
  readonly #batch: BatchContext;
  readonly #work: Work;
  readonly #tasks: Promise<void>[] = [];
  #first: Promise<void> | undefined;
  #endsAt: number;
  /** It has used up the crawl's wake-up or its place in line, and so answers for the parked requests. */
  #drains = false;
  #isLeaving = false;
  #entries = 0;
  #listAt = 0;
  #reviewAt = 0;
  #recruitAt = 0;
  /** Parked requests wait for something other than the host's pace until then. */
  #notBefore = 0;

  constructor(batch: BatchContext, host: string, work: Work) {
    super(batch, new Pacer(batch, host), Infinity);
    this.#batch = batch;
    this.#work = work;
    this.#endsAt = work.endsAt;
    this.pacer.onChange = () => this.recheck();
  }

  prepare(): Promise<void> {
    return (this.#first ??= this.ask());
  }

  get hasRoom(): boolean {
    const { queued, delayMs, freeAt } = this.pacer;
    return this.isOpen && (queued > 0 ? delayMs : freeAt - this.now) <= PATIENCE_MS;
  }

  /** Takes the host's parked requests if it is free, or else stands in line for it. */
  async wake(): Promise<void> {
    const isFirst = !this.#first;
    await this.prepare();
    if (!isFirst && !this.isOpen) await this.ask();
    if (this.isOpen) this.#drains = true;
    // With nothing parked the chain of wake-ups ends here.
    else if ((await listParked(this.#batch, this.pacer.host, 1)).length > 0) await this.queue();
    this.recheck();
  }

  /** Whether the worker mostly waits for this host, and would go on doing so. */
  get isSlow(): boolean {
    const { pacer } = this;
    return this.isOpen && pacer.delayMs >= FAST_MS && (pacer.isTaking || pacer.waiting > 0);
  }

  /** A holder that answers for the parked requests looks for them as it leaves. */
  override async queue(notBefore?: number): Promise<void> {
    if (!this.#drains || !(this.isOpen || this.#isLeaving)) await super.queue(notBefore);
  }

  protected override async comeBack(at: number): Promise<void> {
    const { delayMs, host } = this.pacer;
    const isSoon = delayMs >= FAST_MS && delayMs <= PATIENCE_MS && at <= this.now + PATIENCE_MS - ALARM_STEP_MS;
    return isSoon && this.#notBefore === 0 ? this.#work.passOn(host) : super.comeBack(at);
  }

  override async end(): Promise<void> {
    await super.end().finally(() => allFinished(this.#tasks));
  }

  protected override get endsAt(): number {
    return this.#endsAt;
  }

  protected override get lookMs(): number {
    return (this.isOpen ? this.lanes > 1 : this.pacer.waiting > 0) ? AGAIN_MS : RENEWAL_MS;
  }

  protected override get isBusy(): boolean {
    return super.isBusy || this.#entries + (this.isOpen ? this.unfinished : 0) > 0;
  }

  protected override onAnswer(isOpen: boolean, isInLine: boolean): boolean {
    this.pacer.openUntil = isOpen ? this.#endsAt : 0;
    if (isOpen && !this.isOpen) this.#reviewAt = this.now + RENEWAL_MS;
    return (this.#drains ||= isInLine && !this.#work.solo);
  }

  get #takeAt(): number {
    const { pacer } = this;
    const ahead = pacer.delayMs < FAST_MS ? 3 * pacer.slots : 1;
    const wantsMore = this.#drains && this.#notBefore === 0 && this.unfinished - pacer.active < ahead;
    return wantsMore && pacer.isTaking ? this.#listAt : Infinity;
  }

  protected override get workAt(): number {
    return Math.min(this.#takeAt, this.isOpen && this.isBusy ? this.#reviewAt : Infinity);
  }

  protected override work(): Promise<void> {
    return this.now >= this.#reviewAt ? this.#review() : this.#takeParked();
  }

  /** Ends the turn early if the crawl is not running, or if the worker should not be the one to wait for this host. */
  async #review(): Promise<void> {
    const { pacer } = this;
    const verdict = await this.#work.review(this);
    // The other batch looks within a renewal, and a wake-up before that would take the host first.
    if (verdict === 'handed') this.#notBefore = Math.max(this.#notBefore, this.now + 2 * RENEWAL_MS);
    if (verdict !== 'keep') this.#endsAt = Math.min(this.#endsAt, this.now + (verdict === 'briefly' ? RENEWAL_MS : 0));
    this.#reviewAt = this.now + RENEWAL_MS;
    pacer.openUntil = this.#endsAt;
    pacer.advance();
  }

  protected override async leave(): Promise<number | undefined> {
    this.#isLeaving = true;
    if (this.#tasks.length > 0) await this.#work.outbox.flush();
    this.#isLeaving = false;
    if (!this.#drains) return undefined;
    this.#drains = false;
    const held = new Set([...this.holds, ...this.heldElsewhere]);
    const parked = await listParked(this.#batch, this.pacer.host, held.size + 1);
    if (parked.length === 0) return undefined;
    // Whoever has them in hand may die.
    return parked.every(({ sort }) => held.has(sort)) ? this.now + 2 * RENEWAL_MS : this.#notBefore;
  }

  async #takeParked(): Promise<void> {
    const batch = this.#batch;
    const { pacer, lanes } = this;
    // What is taken ahead can no longer be overtaken by a higher priority, or go to another lane.
    const most = lanes > 1 ? Math.min(Math.ceil(pacer.slots / 4), FAST_ENTRIES) : FAST_ENTRIES;
    const wanted = pacer.delayMs < FAST_MS && !batch.crawl.isRanked ? most : 1;
    let entries = await listParked(batch, pacer.host, wanted, new Set([...this.holds, ...this.heldElsewhere]));
    if (entries.length < wanted) this.#listAt = this.now + AGAIN_MS;
    if (entries.length === 0) return;
    if (!pacer.isSole) {
      const sorts = entries.map(({ sort }) => sort);
      await this.negotiate(true, undefined, sorts);
      entries = entries.filter(({ sort }) => !this.heldElsewhere.includes(sort));
      if (this.hasFreeLane && sorts.length === wanted && this.now >= this.#recruitAt) {
        this.#recruitAt = this.now + RENEWAL_MS;
        await wakeAt(batch, pacer.host, 0);
      }
    }
    const messages = entries.flatMap((entry) => entry.value.map((job) => ({ job, entry })));
    const open = await inState(batch, ['open'], messages);
    const first = this.#tasks.length;
    for (const entry of entries) {
      const jobs = open.filter((message) => message.entry === entry).map(({ job }) => job);
      // A request that is parked twice is taken from its first entry. That may be one that another worker is about to
      // delete, as it has parked the request anew, so the later entry must stay until the request has ended.
      const isRepeat = open.some(({ job, entry: own }) => own !== entry && entry.value.some(({ id }) => id === job.id));
      this.#start(entry, jobs, isRepeat ? this.#tasks.slice(first) : []);
    }
  }

  /** Downloads one of the host's requests, and keeps the lease for it. */
  async fetch(job: PageJob): Promise<Wait | undefined> {
    this.unfinished++;
    try {
      const [parked, result] = await this.#work.fetch(job);
      // A slow host with more in hand has no need of this page's links yet.
      const canWait = this.pacer.delayMs >= FAST_MS && this.unfinished > 1 && !this.#batch.crawl.isRanked;
      return this.#work.outbox.add(parked, result, canWait);
    } finally {
      this.unfinished--;
      this.recheck();
    }
  }

  #start(entry: Parked, jobs: readonly PageJob[], earlier: readonly Promise<void>[]): void {
    const fetchOne = async (job: PageJob): Promise<void> => {
      const wait = await this.fetch(job);
      // Those behind it would wait for the same.
      if (wait && (wait.host !== this.pacer.host || wait.notBefore > this.pacer.freeAt))
        this.#notBefore = Math.max(this.#notBefore, wait.notBefore, 1);
    };
    this.holds.add(entry.sort);
    this.#entries++;
    const task = allFinished([...jobs.map(fetchOne), ...earlier]).then(() => {
      this.#work.outbox.discard(entry, () => this.holds.delete(entry.sort));
      this.#entries--;
      this.recheck();
    });
    task.catch((error: unknown) => this.fail(error));
    this.#tasks.push(task);
  }
}
