import { groupBy } from '../base/collections.ts';
import { park } from '../gate/parking.ts';
import type { Wait } from '../gate/wait.ts';
import type { Key } from '../ports/ledger.ts';
import type { Outgoing } from '../ports/queues.ts';
import type { PageJob } from '../protocol/jobs.ts';
import type { QueueName } from '../protocol/messages.ts';
import type { Run } from './run.ts';

/** SQS takes ten messages a call. */
const FULL = 10;
/** The longest that a page waits for others to share its call. */
const LINGER_MS = 250;

/** Gathers what a fetch batch hands on, so that calls are shared but no page waits long for a slower one. */
export class Outbox {
  readonly #run: Run;
  readonly #onParked: (host: string, notBefore: number) => Promise<void>;
  #messages: { queue: QueueName; outgoing: Outgoing }[] = [];
  #waits: { job: PageJob; wait: Wait }[] = [];
  #discards: { key: Key; onDeleted: () => void }[] = [];
  #cancelTimer: (() => void) | undefined;
  /** Flushes run in order, and none after a failure: an entry must not go unless all before it was handed on. */
  #flushed = Promise.resolve();

  constructor(run: Run, onParked: (host: string, notBefore: number) => Promise<void>) {
    this.#run = run;
    this.#onParked = onParked;
  }

  send(outgoing: Outgoing, queue: QueueName = outgoing.message.type === 'response' ? 'responses' : 'requests'): void {
    this.#messages.push({ queue, outgoing });
    this.#schedule();
  }

  park(job: PageJob, wait: Wait): void {
    this.#waits.push({ job, wait });
    this.#schedule();
  }

  /** Deletes a parked entry once the outcomes of its requests are safe. */
  discard(key: Key, onDeleted: () => void): void {
    this.#discards.push({ key, onDeleted });
    this.#schedule();
  }

  /** The last flush reports a failure of these. */
  #schedule(): void {
    const { ports, worker } = this.#run;
    const flush = (): void => void this.flush().catch(() => {});
    if (this.#messages.length >= FULL) flush();
    else if (!worker.alone) this.#cancelTimer ??= ports.clock.after(LINGER_MS, flush);
  }

  flush(): Promise<void> {
    this.#cancelTimer?.();
    this.#cancelTimer = undefined;
    return (this.#flushed = this.#flushed.then(() => this.#handOn()));
  }

  async #handOn(): Promise<void> {
    const { queues, ledger } = this.#run.ports;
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
        this.#run,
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
