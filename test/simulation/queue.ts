import type { Clock } from '../../lib/ports/clock.ts';

export interface Queued {
  readonly id: string;
  readonly body: string;
  receives: number;
}

/** An event source mapping's settings. */
export interface Mapping {
  readonly batchSize: number;
  readonly concurrency: number;
  readonly windowMs?: number;
}

/** Handles a batch, and gives the ids that are not acknowledged. */
type Consumer = (batch: readonly Queued[]) => Promise<readonly string[]>;

/** An SQS queue with its event source mapping. */
export class Queue {
  readonly #clock: Clock;
  readonly #mapping: Mapping;
  readonly #visibilityMs: number;
  readonly #consume: Consumer;
  #visible: Queued[] = [];
  #head = 0;
  #busy = 0;
  #isPolling = false;
  #isEnabled = true;
  /** Messages that are delayed, waiting or in flight. */
  size = 0;

  constructor(clock: Clock, mapping: Mapping, visibilityMs: number, consume: Consumer) {
    this.#clock = clock;
    this.#mapping = mapping;
    this.#visibilityMs = visibilityMs;
    this.#consume = consume;
  }

  get waiting() {
    return this.#visible.length - this.#head;
  }

  set enabled(value: boolean) {
    this.#isEnabled = value;
    this.#poll();
  }

  push(message: Queued, delayMs: number) {
    this.size++;
    this.#show(message, delayMs);
  }

  #show(message: Queued, delayMs: number) {
    const show = () => {
      this.#visible.push(message);
      this.#poll();
    };
    if (delayMs > 0) this.#clock.after(delayMs, show);
    else show();
  }

  #poll() {
    if (this.#isPolling || !this.#isEnabled || this.waiting === 0 || this.#busy >= this.#mapping.concurrency) return;
    this.#isPolling = true;
    const { batchSize, windowMs = 0 } = this.#mapping;
    this.#clock.after(this.#clock.random() * 20 + (this.waiting < batchSize ? windowMs : 0), () => {
      this.#isPolling = false;
      if (this.#isEnabled) void this.#deliver(this.#take());
      this.#poll();
    });
  }

  /** The oldest messages, more or less: SQS keeps no order. */
  #take(): Queued[] {
    const batch: Queued[] = [];
    while (batch.length < this.#mapping.batchSize && this.waiting > 0) {
      const index = this.#head + Math.floor(this.#clock.random() * Math.min(this.waiting, 20));
      batch.push(this.#visible[index]!);
      this.#visible[index] = this.#visible[this.#head++]!;
    }
    if (this.waiting === 0) [this.#visible, this.#head] = [[], 0];
    return batch;
  }

  async #deliver(batch: Queued[]) {
    const visibleAt = this.#clock.now() + this.#visibilityMs;
    for (const message of batch) message.receives++;
    this.#busy++;
    const failed = new Set(await this.#consume(batch));
    this.#busy--;
    for (const message of batch) {
      if (failed.has(message.id)) this.#show(message, visibleAt - this.#clock.now());
      else this.size--;
    }
    this.#poll();
  }
}
