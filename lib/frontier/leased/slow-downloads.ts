import type { PageJob } from '../../model/jobs.ts';
import { isSafeToRepeat } from '../../model/request/encode-body.ts';
import { hostOf } from '../../model/web/host-name.ts';
import { uniqueToken } from '../../ports/clock.ts';
import type { Key } from '../../ports/ledger.ts';
import { updateEntry } from '../../state/entries.ts';
import type { BatchContext } from '../../worker/context.ts';
import { type HostGate, type Passage, Wait } from '../../worker/frontier.ts';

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

  constructor(batch: BatchContext, workers: number) {
    this.#batch = batch;
    this.#id = uniqueToken(batch.ports.clock);
    this.#permits = Math.max(1, Math.floor(workers * (1 - KEPT_SHARE)));
  }

  /** Takes a permit if there is one, or gives its own back. Says whether it then has one. */
  async #change(takes: boolean): Promise<boolean> {
    const { ports } = this.#batch;
    const all = await updateEntry<readonly Permit[]>(ports, KEY, (all = []) => {
      const now = ports.clock.now();
      const others = all.filter(({ batch, until }) => batch !== this.#id && until > now);
      if (!takes) return others;
      if (others.length >= this.#permits) return undefined;
      return [...others, { batch: this.#id, until: now + ports.remainingMs() }];
    });
    return all!.some(({ batch }) => batch === this.#id);
  }

  async #hasPermit(): Promise<boolean> {
    const hasPermit = await (this.#asked ??= this.#change(true));
    if (!hasPermit) this.#asked = undefined;
    return hasPermit;
  }

  /** Why a job that was broken off cannot start again yet, if that is so. */
  async obstacle({ request }: PageJob): Promise<Wait | undefined> {
    return (await this.#hasPermit()) ? undefined : this.#later(hostOf(new URL(request.url)));
  }

  #later(host: string): Wait {
    return new Wait(host, this.#batch.ports.clock.now() + ASK_AGAIN_MS, { isSlow: true });
  }

  /** The gate with its downloads watched. */
  around(gate: HostGate): HostGate {
    const pass: HostGate['pass'] = (host, passage) =>
      gate.pass(host, { ...passage, send: (...args) => this.#watch(host, passage, passage.send(...args)) });
    return { ...gate, pass };
  }

  #watch<T>(host: string, { request, patientUntil, cancel }: Passage, download: Promise<T>): Promise<T> {
    // The steps of a login cannot start over.
    let mayBreak = !patientUntil && isSafeToRepeat(request);
    const breakOff = (hasPermit: boolean): void => {
      if (mayBreak && !hasPermit) cancel(this.#later(host));
    };
    // If the ledger cannot be asked, the download goes on.
    const stopTimer = this.#batch.ports.clock.after(SLOW_MS, () => void this.#hasPermit().then(breakOff, () => {}));
    return download.finally(() => ((mayBreak = false), stopTimer()));
  }

  /** Gives the permit back. If that fails, it runs out. */
  async end(): Promise<void> {
    if (await this.#asked?.catch(() => true)) await this.#change(false).catch(() => {});
  }
}
