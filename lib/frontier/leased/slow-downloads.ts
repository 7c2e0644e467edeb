import type { PageJob } from '../../model/jobs.ts';
import { isSafeToRepeat } from '../../model/request/encode-body.ts';
import { hostOf } from '../../model/web/host-name.ts';
import { uniqueToken } from '../../ports/clock.ts';
import type { Key } from '../../ports/ledger.ts';
import { updateEntry } from '../../state/entries.ts';
import type { BatchContext } from '../../worker/context.ts';
import { Wait } from '../../worker/frontier.ts';
import { type Download, slotsOf } from '../slots.ts';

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
  #stopWatching!: () => void;

  constructor(batch: BatchContext, workers: number) {
    this.#batch = batch;
    this.#id = uniqueToken(batch.ports.clock);
    this.#permits = Math.max(1, Math.floor(workers * (1 - KEPT_SHARE)));
    this.#watch();
  }

  /** Takes a permit if there is one, or gives its own back. Says whether it then has one. */
  async #change(takes: boolean): Promise<boolean> {
    const { ports } = this.#batch;
    const all = await updateEntry<readonly Permit[]>(ports, KEY, (all = []) => {
      const now = ports.clock.now();
      const others = all.filter(({ batch, until }) => batch !== this.#id && until > now);
      if (!takes) return others;
      if (others.length < this.#permits) return [...others, { batch: this.#id, until: now + ports.remainingMs() }];
      this.#askAgainAt = now + ASK_AGAIN_MS;
      return undefined;
    });
    return all!.some(({ batch }) => batch === this.#id);
  }

  #hasPermit(): Promise<boolean> {
    if (this.#batch.ports.clock.now() >= this.#askAgainAt)
      [this.#askAgainAt, this.#asked] = [Infinity, this.#change(true)];
    return this.#asked!;
  }

  /** Why a job that was broken off cannot start again yet, if that is so. */
  async obstacle({ request }: PageJob): Promise<Wait | undefined> {
    return (await this.#hasPermit()) ? undefined : this.#later(hostOf(new URL(request.url)));
  }

  #later(host: string): Wait {
    return new Wait(host, this.#batch.ports.clock.now() + ASK_AGAIN_MS, { isSlow: true });
  }

  /** Runs whenever a download may have become slow. */
  #watch(): void {
    const { clock } = this.#batch.ports;
    const now = clock.now();
    const running = [...this.#batch.once(slotsOf).running];
    const isSlow = ({ startedAt }: Download): boolean => startedAt + SLOW_MS <= now;
    const nextAt = (running.find((download) => !isSlow(download))?.startedAt ?? now) + SLOW_MS;
    this.#stopWatching = clock.after(nextAt - now, () => this.#watch());
    // The steps of a login cannot start over.
    const slow = running.filter((download) => isSlow(download) && !download.passage!.patientUntil);
    const breakOff = (hasPermit: boolean): void => {
      for (const { passage, share } of hasPermit ? [] : slow)
        if (passage && isSafeToRepeat(passage.request)) passage.cancel(this.#later(share.host));
    };
    // If the ledger cannot be asked, the downloads go on.
    if (slow.length > 0) this.#hasPermit().then(breakOff, () => {});
  }

  /** Gives the permit back. If that fails, it runs out. */
  async end(): Promise<void> {
    this.#stopWatching();
    if (await this.#asked?.catch(() => true)) await this.#change(false).catch(() => {});
  }
}
