import { groupBy } from '../../base/collections.ts';
import type { PageJob } from '../../model/jobs.ts';
import type { QueueName } from '../../model/messages.ts';
import type { Key } from '../../ports/ledger.ts';
import type { Outgoing } from '../../ports/queues.ts';
import type { BatchContext } from '../../worker/context.ts';
import type { Wait } from '../../worker/frontier.ts';
import { afterWait, queueFor } from '../outcomes.ts';
import { park } from '../parking.ts';

/** SQS takes ten messages a call. */
const FULL = 10;
/** The longest that anything waits for others to share its call, if no host would stand idle meanwhile. */
const UNHURRIED_MS = 10_000;
/** The same, if one would. With the archive on, each send costs a put to S3 as well, which is twelve times the price. */
const LINGER_MS = { plain: 250, archived: 2000 };

/** Gathers what a fetch batch hands on, so that calls are shared but no page waits long for a slower one. */
export class Outbox {
  readonly #batch: BatchContext;
  readonly #onParked: (host: string, notBefore: number) => Promise<void>;
  #messages: { queue: QueueName; outgoing: Outgoing }[] = [];
  #waits: { job: PageJob; wait: Wait }[] = [];
  #discards: { key: Key; onDeleted: () => void }[] = [];
  #flushAt = Infinity;
  #cancelTimer: (() => void) | undefined;
  /** Flushes run in order, and none after a failure: an entry must not go unless all before it was handed on. */
  #flushed = Promise.resolve();

  constructor(batch: BatchContext, onParked: (host: string, notBefore: number) => Promise<void>) {
    this.#batch = batch;
    this.#onParked = onParked;
  }

  send(outgoing: Outgoing, canWait = false, queue = queueFor(this.#batch, outgoing)): void {
    this.#messages.push({ queue, outgoing });
    const { release } = outgoing;
    if (release) this.flush().then(release, release);
    else this.#schedule(canWait);
  }

  park(job: PageJob, wait: Wait): void {
    this.#waits.push({ job: afterWait(job, wait), wait });
    this.#schedule(false);
  }

  /** Deletes a parked entry once the outcomes of its requests are safe. */
  discard(key: Key, onDeleted: () => void): void {
    this.#discards.push({ key, onDeleted });
    this.#schedule(true);
  }

  /** A flush that starts here may fail unseen, as the batch ends with one that reports it. */
  #schedule(canWait: boolean): void {
    const flush = (): void => void this.flush().catch(() => {});
    if (this.#messages.length >= FULL) return flush();
    const { clock } = this.#batch.ports;
    const waitMs = canWait ? UNHURRIED_MS : LINGER_MS[this.#batch.settings.archive ? 'archived' : 'plain'];
    if (clock.now() + waitMs >= this.#flushAt) return;
    this.#flushAt = clock.now() + waitMs;
    this.#cancelTimer?.();
    this.#cancelTimer = clock.after(waitMs, flush);
  }

  flush(): Promise<void> {
    this.#cancelTimer?.();
    this.#flushAt = Infinity;
    if (this.#messages.length + this.#waits.length + this.#discards.length === 0) return this.#flushed;
    return (this.#flushed = this.#flushed.then(() => this.#handOn()));
  }

  async #handOn(): Promise<void> {
    const { queues, ledger } = this.#batch.ports;
    const [messages, waits, discards] = [this.#messages, this.#waits, this.#discards];
    [this.#messages, this.#waits, this.#discards] = [[], [], []];
    for (const [queue, group] of groupBy(messages, ({ queue }) => queue)) {
      await queues.send(
        queue as QueueName,
        group.map(({ outgoing }) => outgoing),
      );
    }
    for (const [host, group] of groupBy(waits, ({ wait }) => wait.host)) {
      await park(
        this.#batch,
        host,
        group.map(({ job }) => job),
      );
      await this.#onParked(host, Math.max(...group.map(({ wait }) => wait.notBefore)));
    }
    if (discards.length === 0) return;
    await ledger.delete(discards.map(({ key }) => key));
    for (const { onDeleted } of discards) onDeleted();
  }
}
