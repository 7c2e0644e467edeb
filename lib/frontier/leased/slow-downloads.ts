import type { PageJob } from '../../model/jobs.ts';
import { isSafeToRepeat } from '../../model/request/encode-body.ts';
import { throughPort } from '../../model/request/errors.ts';
import { uniqueToken } from '../../ports/clock.ts';
import type { Key } from '../../ports/ledger.ts';
import type { Outgoing } from '../../ports/queues.ts';
import { updateEntry } from '../../state/entries.ts';
import type { BatchContext } from '../../worker/context.ts';
import { type FetchWork, type HostGate, type Passage, Wait } from '../../worker/frontier.ts';

/** A download that has taken this long is slow. */
const SLOW_MS = 10_000;
/** How long a slow request waits before it asks for a permit again. */
const ASK_AGAIN_MS = 5000;
/** At least this share of the workers is kept for downloads that are not slow. */
const KEPT_SHARE = 1 / 4;

const KEY: Key = { partition: '#slow downloads', sort: 'gate' };

interface Permit {
  readonly batch: string;
  /** Its function's time is up by then, so the permit of a worker that dies is not lost. */
  readonly until: number;
}

/**
 * Keeps slow downloads from taking all of a stack's fetch workers, as a function cannot take its next batch until its
 * last download has ended. A batch needs a permit to go on with one. If there is none left, the download is broken off
 * and its request parked, at no cost in retries, and it is not started again without a permit. One that is not
 * safe to repeat always goes on.
 */
export class SlowDownloads {
  readonly #batch: BatchContext;
  readonly #id: string;
  readonly #permits: number;
  #asked: Promise<boolean> | undefined;
  #askAgainAt = 0;

  constructor(batch: BatchContext, workers: number) {
    this.#batch = batch;
    this.#id = uniqueToken(batch.ports.clock);
    this.#permits = Math.max(1, Math.floor(workers * (1 - KEPT_SHARE)));
  }

  #change(change: (others: readonly Permit[], now: number) => readonly Permit[] | undefined) {
    const { ports } = this.#batch;
    return updateEntry<readonly Permit[]>(ports, KEY, (all = []) => {
      const now = ports.clock.now();
      return change(
        all.filter(({ batch, until }) => batch !== this.#id && until > now),
        now,
      );
    });
  }

  #hasPermit(): Promise<boolean> {
    const { ports } = this.#batch;
    if (this.#asked && ports.clock.now() < this.#askAgainAt) return this.#asked;
    this.#askAgainAt = Infinity;
    return (this.#asked = this.#change((others, now) =>
      others.length < this.#permits ? [...others, { batch: this.#id, until: now + ports.remainingMs() }] : undefined,
    ).then((all = []) => {
      const isGiven = all.some(({ batch }) => batch === this.#id);
      if (!isGiven) this.#askAgainAt = ports.clock.now() + ASK_AGAIN_MS;
      return isGiven;
    }));
  }

  /** Fetches a job through the gate, and gives the job as it is to be parked, with the outcome. */
  async fetch(
    job: PageJob,
    gate: HostGate,
    fetch: FetchWork['fetch'],
  ): Promise<[PageJob, Outgoing | Wait | undefined]> {
    const { clock } = this.#batch.ports;
    const later = (host: string): Wait => new Wait(host, clock.now() + ASK_AGAIN_MS);
    const mayStart = async (host: string): Promise<void> => {
      if (!(await throughPort(this.#hasPermit()))) throw later(host);
    };
    const watched =
      (host: string, { send, cancel, request }: Passage): Passage['send'] =>
      (...args) => {
        let isOver = false;
        const breakOff = (hasPermit: boolean): void => {
          if (hasPermit || isOver || !isSafeToRepeat(request)) return;
          job = { ...job, isSlow: true };
          cancel(later(host));
        };
        // If the ledger cannot be asked, the download goes on.
        const stopTimer = clock.after(SLOW_MS, () => void this.#hasPermit().then(breakOff, () => {}));
        return send(...args).finally(() => {
          isOver = true;
          stopTimer();
        });
      };
    const result = await fetch(job, {
      async admit(host, origin) {
        if (job.isSlow) await mayStart(host);
        return gate.admit(host, origin);
      },
      async pass(host, passage) {
        if (job.isSlow) await mayStart(host);
        // The steps of a login cannot start over.
        return gate.pass(host, passage.patientUntil ? passage : { ...passage, send: watched(host, passage) });
      },
    });
    return [job, result];
  }

  /** Gives the permit back. If that fails, it runs out. */
  async end(): Promise<void> {
    if (await this.#asked?.catch(() => true)) await this.#change((others) => others).catch(() => {});
  }
}
