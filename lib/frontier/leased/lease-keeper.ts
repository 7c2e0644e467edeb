import { allFinished } from '../../base/concurrency.ts';
import type { PageJob } from '../../model/jobs.ts';
import { inState } from '../../state/rows.ts';
import type { BatchContext } from '../../worker/context.ts';
import { PATIENCE_MS, type Wait } from '../../worker/frontier.ts';
import type { Outbox } from '../outbox.ts';
import { listParked, type Parked } from '../parking.ts';
import { type HostLease, RENEWAL_MS } from './host-lease.ts';

/** How the keeper of a lease gets requests downloaded. */
export interface Work {
  readonly outbox: Outbox;
  /** Leaves the request's outcome in the outbox. Gives the reason if it is to be parked. */
  fetch(this: void, job: PageJob): Promise<Wait | undefined>;
}

/** The batch that the keeper is a part of. */
export interface BatchWork extends Work {
  /** Its own requests for the host that have not ended. */
  unfinished(host: string): number;
  /** Whether to keep a slow host for the whole turn, for a short one, or no longer, as another batch will take it. */
  turnFor(host: string): Promise<'long' | 'short' | 'handed'>;
}

/** A host with a shorter delay than this is fast: its worker is not idle, and takes several entries ahead. */
const FAST_MS = 100;
const FAST_ENTRIES = 5;
/** How soon to look again when nothing was parked. */
const LOOK_AGAIN_MS = 250;
/** How often a lease that shares its host looks for a pause. */
const LISTEN_MS = 250;

/**
 * Keeps a lease for as long as there is work for it, and downloads the host's parked requests itself.
 * Sending them round the queue would leave the host idle between one batch and the next.
 */
export class LeaseKeeper {
  readonly lease: HostLease;
  readonly #batch: BatchContext;
  readonly #work: BatchWork;
  /** The sort keys of entries that are in hand, or done and yet to be deleted. */
  readonly #holds = new Set<string>();
  readonly #tasks: Promise<void>[] = [];
  /** Parked entries, and the requests in them, that have not ended. */
  #entries = 0;
  #unfinished = 0;
  #lookAt = 0;
  #notBefore = 0;
  /** Entries owed to other workers, when the host allows more downloads than one worker makes. */
  #owed = 0;
  #wake: (() => void) | undefined;

  constructor(batch: BatchContext, lease: HostLease, work: BatchWork) {
    this.#batch = batch;
    this.lease = lease;
    this.#work = work;
    lease.pacer.onChange = () => this.recheck();
  }

  recheck(): void {
    this.#wake?.();
  }

  async #sleepUntil(until: number): Promise<void> {
    const { clock } = this.#batch.ports;
    let cancel!: () => void;
    await new Promise<void>((resolve) => (cancel = clock.after(until - clock.now(), (this.#wake = resolve))));
    cancel();
  }

  get #ownUnfinished(): number {
    return this.#work.unfinished(this.lease.pacer.host);
  }

  get #isBusy(): boolean {
    const { pacer, isOpen } = this.lease;
    return pacer.active + pacer.waiting + this.#entries + (isOpen ? this.#ownUnfinished : 0) > 0;
  }

  /** Whether a request that came now would be let in. */
  get #isTaking(): boolean {
    const { pacer, isOpen } = this.lease;
    const now = this.#batch.ports.clock.now();
    const at = Math.max(now, pacer.freeAt);
    return isOpen && pacer.slots > 0 && at < pacer.openUntil && at <= now + PATIENCE_MS;
  }

  /** Whether to take more of the parked requests now. */
  get #wantsMore(): boolean {
    const { pacer, drains } = this.lease;
    const ahead = pacer.delayMs < FAST_MS ? 3 * pacer.slots : 1;
    const spare = this.#unfinished + this.#ownUnfinished - pacer.active;
    return drains && this.#isTaking && this.#notBefore === 0 && spare < ahead;
  }

  async run(): Promise<void> {
    try {
      await this.#hold();
    } finally {
      // After a failure the lease is left to expire, but no work may outlive the batch.
      this.lease.close();
      await allFinished(this.#tasks);
    }
  }

  async #hold(): Promise<void> {
    const { lease } = this;
    const { clock } = this.#batch.ports;
    let renewAt = clock.now() + RENEWAL_MS;
    let listenAt = clock.now() + LISTEN_MS;
    // The request that asked for the lease comes to the pacer first.
    await this.#sleepUntil(clock.now());
    for (;;) {
      if (clock.now() >= renewAt || lease.hasNews) {
        if (lease.isOpen && (this.#isTaking || lease.pacer.waiting > 0)) await this.#renew();
        else await this.#giveUp();
        // An open lease that has lost its slots would only keep others out.
        renewAt = clock.now() + (lease.isOpen && lease.pacer.slots === 0 ? 0 : RENEWAL_MS);
      } else if (this.#wantsMore && clock.now() >= this.#lookAt) await this.#takeParked();
      else if (!this.#isBusy) return this.#giveUp();
      else if (lease.isSharing && clock.now() >= listenAt) {
        await lease.listen();
        listenAt = clock.now() + LISTEN_MS;
      } else {
        await this.#sleepUntil(
          Math.min(renewAt, this.#wantsMore ? this.#lookAt : Infinity, lease.isSharing ? listenAt : Infinity),
        );
      }
    }
  }

  async #renew(): Promise<void> {
    const { lease } = this;
    const { host, delayMs } = lease.pacer;
    const kind = delayMs < FAST_MS ? 'long' : await this.#work.turnFor(host);
    if (kind !== 'long') lease.endWithin(kind === 'short' ? RENEWAL_MS : 0);
    // The other batch looks at its next renewal, and a wake-up before that would take the host first.
    if (kind === 'handed') this.#notBefore = Math.max(this.#notBefore, this.#batch.ports.clock.now() + 2 * RENEWAL_MS);
    await lease.renew([...this.#holds]);
  }

  /** A lease that drained may have used up the host's one wake-up, so it sets the next if anything is still parked. */
  async #giveUp(): Promise<void> {
    const { lease } = this;
    const { host } = lease.pacer;
    lease.close();
    if (this.#tasks.length > 0) await this.#work.outbox.flush();
    let backAt: number | undefined;
    if (lease.drains) {
      const held = new Set([...this.#holds, ...lease.heldElsewhere]);
      const parked = await listParked(this.#batch, host, held.size + 1);
      const isAllHeld = parked.every(({ sort }) => held.has(sort));
      if (parked.length > 0) backAt = isAllHeld ? this.#batch.ports.clock.now() + 2 * RENEWAL_MS : this.#notBefore;
    }
    await lease.giveUp([...this.#holds], backAt);
  }

  async #takeParked(): Promise<void> {
    const batch = this.#batch;
    const { pacer, heldElsewhere } = this.lease;
    // What is taken ahead can no longer be overtaken by a higher priority.
    const wanted = pacer.delayMs < FAST_MS && !batch.crawl.isRanked ? FAST_ENTRIES : 1;
    const entries = await listParked(batch, pacer.host, wanted, new Set([...this.#holds, ...heldElsewhere]));
    if (entries.length < wanted) this.#lookAt = batch.ports.clock.now() + LOOK_AGAIN_MS;
    if (entries.length === 0) return;
    const messages = entries.flatMap((entry) => entry.value.map((job) => ({ job, entry })));
    const open = await inState(batch, ['open'], messages);
    const spare = pacer.delayMs > 0 ? 0 : pacer.limits.concurrency / batch.settings.concurrentRequests - 1;
    const first = this.#tasks.length;
    for (const entry of entries) {
      const jobs = open.filter((message) => message.entry === entry).map(({ job }) => job);
      // A request that is parked twice is taken from its first entry. That may be one that another worker is about to
      // delete, as it has parked the request anew, so the later entry must stay until the request has ended.
      const isRepeat = open.some(({ job, entry: own }) => own !== entry && entry.value.some(({ id }) => id === job.id));
      const earlier = isRepeat ? this.#tasks.slice(first) : [];
      this.#holds.add(entry.sort);
      if (this.#owed >= 1) {
        this.#owed--;
        for (const job of jobs) this.#work.outbox.send({ message: { type: 'request', crawl: batch.crawl.id, job } });
        this.#start(entry, [], earlier);
      } else {
        this.#owed += Math.max(0, spare);
        this.#start(entry, jobs, earlier);
      }
    }
  }

  #start(entry: Parked, jobs: readonly PageJob[], earlier: readonly Promise<void>[]): void {
    const { outbox, fetch } = this.#work;
    const { pacer } = this.lease;
    const fetchOne = async (job: PageJob): Promise<void> => {
      try {
        const wait = await fetch(job);
        // It waits for something other than this host's pace, and those behind it would too.
        if (wait && (wait.host !== pacer.host || wait.notBefore > pacer.freeAt)) {
          this.#notBefore = Math.max(this.#notBefore, wait.notBefore, 1);
        }
      } finally {
        this.#unfinished--;
        this.recheck();
      }
    };
    this.#unfinished += jobs.length;
    this.#entries++;
    const task = allFinished([...jobs.map(fetchOne), ...earlier])
      .then(() => outbox.discard(entry, () => this.#holds.delete(entry.sort)))
      .finally(() => {
        this.#entries--;
        this.recheck();
      });
    task.catch(() => this.lease.close());
    this.#tasks.push(task);
  }
}
