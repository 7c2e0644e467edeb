import type { Clock } from '../ports/clock.ts';
import { MAX_DELAY_MS, type Outgoing, type Queues } from '../ports/queues.ts';
import { decodeMessage, encodeMessage, type Message, type QueueName } from '../protocol/messages.ts';
import { crawlPrefix } from '../protocol/partitions.ts';
import type { Disk } from './disk.ts';
import { Lane } from './lane.ts';

/** A batch's pages are decoded and parsed side by side. Past this, they outlive the collector's young generation. */
const BATCH_BYTES = 512 * 1024;

export interface Taken {
  readonly message: Message;
  acknowledge(): void;
}

/**
 * Each crawl's queues, on disk but for downloaded pages: those wait in memory, and their request stays on disk until
 * they are parsed. A kill then costs a second download of the pages in hand, and the disk is spared every body.
 */
export class LocalQueues implements Queues {
  readonly #disk: Disk;
  readonly #clock: Clock;
  readonly #lanes = new Map<string, Lane>();
  readonly #pages: (Taken & { readonly bytes: number })[] = [];
  /** For each job whose page is in memory, the acknowledgements that wait for it to be parsed. */
  readonly #deferred = new Map<string, (() => void)[]>();
  /** Told of each send, so that the runner need not poll. */
  onSend: (queue: QueueName, count: number) => void = () => {};

  constructor(disk: Disk, clock: Clock) {
    this.#disk = disk;
    this.#clock = clock;
  }

  #lane(crawl: string, queue: QueueName): Lane {
    const partition = `${crawlPrefix(crawl)}queue-${queue}`;
    if (!this.#lanes.has(partition)) this.#lanes.set(partition, new Lane(this.#disk, this.#clock, partition));
    return this.#lanes.get(partition)!;
  }

  async send(queue: QueueName, messages: readonly Outgoing[]): Promise<void> {
    for (const { message, delayMs = 0 } of messages) {
      if (queue === 'responses' && message.type === 'response' && message.page) this.#keep(message);
      else this.#lane(message.crawl, queue).push(encodeMessage(message), Math.min(delayMs, MAX_DELAY_MS));
    }
    if (messages.length > 0) this.onSend(queue, messages.length);
  }

  #keep(message: Message & { type: 'response' }): void {
    const { id } = message.job;
    const deferred: (() => void)[] = [];
    this.#deferred.set(id, deferred);
    const acknowledge = (): void => {
      if (this.#deferred.get(id) === deferred) this.#deferred.delete(id);
      for (const remove of deferred) remove();
    };
    this.#pages.push({ message, acknowledge, bytes: message.page!.body.length });
  }

  /** The runner sweeps only when it has nothing left to deliver. */
  async backlogged(): Promise<boolean> {
    return false;
  }

  /** Downloaded pages that wait in memory or are being parsed. */
  get unparsed(): number {
    return this.#deferred.size;
  }

  /** When a message can next be taken. Infinite if there is none that is not in hand. */
  nextAt(crawl: string, queue: QueueName): number {
    return queue === 'responses' && this.#pages.length > 0 ? 0 : this.#lane(crawl, queue).nextAt();
  }

  take(crawl: string, queue: QueueName, limit: number): Taken[] {
    const stored = this.#lane(crawl, queue)
      .take(limit)
      .map(({ text, remove }): Taken => {
        const message = decodeMessage(text);
        const acknowledge = (): void => {
          const deferred = message.type === 'request' ? this.#deferred.get(message.job.id) : undefined;
          if (deferred) deferred.push(remove);
          else remove();
        };
        return { message, acknowledge };
      });
    return queue === 'responses' ? [...stored, ...this.#takePages(limit - stored.length)] : stored;
  }

  #takePages(limit: number): Taken[] {
    let bytes = 0;
    const last = this.#pages.findIndex((page) => (bytes += page.bytes) >= BATCH_BYTES);
    return this.#pages.splice(0, last < 0 ? limit : Math.min(limit, last + 1));
  }
}
