import { allFinished } from '../base/concurrency.ts';
import type { PageJob } from '../protocol/jobs.ts';
import { inState } from '../stages/in-state.ts';
import type { Outbox } from '../stages/outbox.ts';
import type { Run } from '../stages/run.ts';
import { listParked, type Parked } from './parking.ts';
import { RENEWAL_MS, type Turn } from './turn.ts';
import { PATIENCE_MS, type Wait } from './wait.ts';

/** The fetch stage, as the holder of a lease uses it. */
export interface Work {
  readonly outbox: Outbox;
  /** Leaves the request's outcome in the outbox. Gives the reason if it is to be parked. */
  fetch(this: void, job: PageJob): Promise<Wait | undefined>;
}

/** The batch that the holder is a part of. */
export interface Batch extends Work {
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
export class Holder {
  readonly turn: Turn;
  readonly #run: Run;
  readonly #batch: Batch;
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

  constructor(run: Run, turn: Turn, batch: Batch) {
    this.#run = run;
    this.turn = turn;
    this.#batch = batch;
    turn.pacer.onChange = () => this.stir();
  }

  stir(): void {
    this.#wake?.();
  }

  async #rest(until: number): Promise<void> {
    const { clock } = this.#run.ports;
    let cancel!: () => void;
    await new Promise<void>((resolve) => (cancel = clock.after(until - clock.now(), (this.#wake = resolve))));
    cancel();
  }

  get #ownUnfinished(): number {
    return this.#batch.unfinished(this.turn.pacer.host);
  }

  get #isBusy(): boolean {
    const { pacer, isOpen } = this.turn;
    return pacer.active + pacer.waiting + this.#entries + (isOpen ? this.#ownUnfinished : 0) > 0;
  }

  /** Whether a request that came now would be let in. */
  get #isTaking(): boolean {
    const { pacer, isOpen } = this.turn;
    const now = this.#run.ports.clock.now();
    const at = Math.max(now, pacer.freeAt);
    return isOpen && pacer.slots > 0 && at < pacer.openUntil && at <= now + PATIENCE_MS;
  }

  get #isHungry(): boolean {
    const { pacer, drains } = this.turn;
    const ahead = pacer.delayMs < FAST_MS ? 3 * pacer.slots : 1;
    const spare = this.#unfinished + this.#ownUnfinished - pacer.active;
    return drains && this.#isTaking && this.#notBefore === 0 && spare < ahead;
  }

  async run(): Promise<void> {
    try {
      await this.#hold();
    } finally {
      // After a failure the lease is left to expire, but no work may outlive the batch.
      this.turn.close();
      await allFinished(this.#tasks);
    }
  }

  async #hold(): Promise<void> {
    const { turn } = this;
    const { clock } = this.#run.ports;
    let renewAt = clock.now() + RENEWAL_MS;
    let listenAt = clock.now() + LISTEN_MS;
    // The request that asked for the lease comes to the pacer first.
    await this.#rest(clock.now());
    for (;;) {
      if (clock.now() >= renewAt || turn.hasNews) {
        if (turn.isOpen && (this.#isTaking || turn.pacer.waiting > 0)) await this.#renew();
        else await this.#giveUp();
        // An open lease that has lost its slots would only keep others out.
        renewAt = clock.now() + (turn.isOpen && turn.pacer.slots === 0 ? 0 : RENEWAL_MS);
      } else if (this.#isHungry && clock.now() >= this.#lookAt) await this.#feed();
      else if (!this.#isBusy) return this.#giveUp();
      else if (turn.isSharing && clock.now() >= listenAt) {
        await turn.listen();
        listenAt = clock.now() + LISTEN_MS;
      } else {
        await this.#rest(
          Math.min(renewAt, this.#isHungry ? this.#lookAt : Infinity, turn.isSharing ? listenAt : Infinity),
        );
      }
    }
  }

  async #renew(): Promise<void> {
    const { turn } = this;
    const { host, delayMs } = turn.pacer;
    const kind = delayMs < FAST_MS ? 'long' : await this.#batch.turnFor(host);
    if (kind !== 'long') turn.endWithin(kind === 'short' ? RENEWAL_MS : 0);
    // The other batch looks at its next renewal, and a wake-up before that would take the host first.
    if (kind === 'handed') this.#notBefore = Math.max(this.#notBefore, this.#run.ports.clock.now() + 2 * RENEWAL_MS);
    await turn.renew([...this.#holds]);
  }

  /** A lease that drained may have used up the host's one wake-up, so it sets the next if anything is still parked. */
  async #giveUp(): Promise<void> {
    const { turn } = this;
    const { host } = turn.pacer;
    turn.close();
    if (this.#tasks.length > 0) await this.#batch.outbox.flush();
    let backAt: number | undefined;
    if (turn.drains) {
      const held = new Set([...this.#holds, ...turn.heldElsewhere]);
      const parked = await listParked(this.#run, host, held.size + 1);
      const isAllHeld = parked.every(({ sort }) => held.has(sort));
      if (parked.length > 0) backAt = isAllHeld ? this.#run.ports.clock.now() + 2 * RENEWAL_MS : this.#notBefore;
    }
    await turn.giveUp([...this.#holds], backAt);
  }

  async #feed(): Promise<void> {
    const run = this.#run;
    const { pacer, heldElsewhere } = this.turn;
    const wanted = pacer.delayMs < FAST_MS ? FAST_ENTRIES : 1;
    const entries = await listParked(run, pacer.host, wanted, new Set([...this.#holds, ...heldElsewhere]));
    if (entries.length < wanted) this.#lookAt = run.ports.clock.now() + LOOK_AGAIN_MS;
    if (entries.length === 0) return;
    const messages = entries.flatMap((entry) => entry.value.map((job) => ({ job, entry })));
    const open = await inState(run, ['open'], messages);
    const spare = pacer.delayMs > 0 ? 0 : pacer.limits.concurrency / run.settings.concurrentRequests - 1;
    for (const entry of entries) {
      const jobs = open.filter((message) => message.entry === entry).map(({ job }) => job);
      this.#holds.add(entry.sort);
      if (this.#owed >= 1) {
        this.#owed--;
        for (const job of jobs) this.#batch.outbox.send({ message: { type: 'request', crawl: run.crawl.id, job } });
        this.#start(entry, []);
      } else {
        this.#owed += Math.max(0, spare);
        this.#start(entry, jobs);
      }
    }
  }

  #start(entry: Parked, jobs: readonly PageJob[]): void {
    const { outbox, fetch } = this.#batch;
    const { pacer } = this.turn;
    const fetchOne = async (job: PageJob): Promise<void> => {
      try {
        const wait = await fetch(job);
        // It waits for something other than this host's pace, and those behind it would too.
        if (wait && (wait.host !== pacer.host || wait.notBefore > pacer.freeAt)) {
          this.#notBefore = Math.max(this.#notBefore, wait.notBefore, 1);
        }
      } finally {
        this.#unfinished--;
        this.stir();
      }
    };
    this.#unfinished += jobs.length;
    this.#entries++;
    const task = allFinished(jobs.map(fetchOne))
      .then(() => outbox.discard(entry, () => this.#holds.delete(entry.sort)))
      .finally(() => {
        this.#entries--;
        this.stir();
      });
    task.catch(() => this.turn.close());
    this.#tasks.push(task);
  }
}
