import {
  decodeMessage,
  encodeMessage,
  inlineBytes,
  type Message,
  type QueueName,
  weightOf,
} from '../../model/messages.ts';
import type { Clock } from '../../ports/clock.ts';
import { MAX_DELAY_MS, type Outgoing, type Queues } from '../../ports/queues.ts';
import { crawlPrefix } from '../../state/partitions.ts';
import { DiskQueue } from './disk-queue.ts';
import type { Disk } from './disk.ts';

/** A batch's pages are decoded and parsed side by side. Past this, they outlive the collector's young generation. */
const BATCH_BYTES = 512 * 1024;

/** Chunks are for the parse stage. They wait apart, so that the runner can open one only when it needs more requests. */
export type LocalQueueName = QueueName | 'chunks';

/** Among requests with priorities, wake-ups and retries wait apart and go when they are due, or they might never go. */
const TIMED = 'requests-timed';

const isRedirect = (queue: LocalQueueName, message: Message): boolean =>
  queue === 'responses' && message.type === 'response' && message.replacement !== undefined;

export interface Taken {
  readonly message: Message;
  acknowledge(): void;
}

/**
 * Each crawl's queues, on disk but for downloaded pages: those wait in memory, and their request stays on disk until
 * they are parsed. A kill then costs a second download of the pages in hand, and the disk is spared every body.
 */
export class LocalQueues implements Queues {
  readonly delayStepMs = 1;
  readonly keepsPages = true;
  readonly #disk: Disk;
  readonly #clock: Clock;
  readonly #queues = new Map<string, DiskQueue>();
  readonly #pages: (Taken & { readonly bytes: number })[] = [];
  /** For each job whose page is in memory, the acknowledgements that wait for it to be parsed. */
  readonly #deferred = new Map<string, (() => void)[]>();
  /** The weight of the pages that wait or are being parsed, and of the items that this process has queued. */
  pageBytes = 0;
  itemBytes = 0;
  /** Redirects whose targets have yet to be queued. */
  redirects = 0;
  /** Told of each send, so that the runner need not poll. */
  onSend: (queue: QueueName, count: number) => void = () => {};

  constructor(disk: Disk, clock: Clock) {
    this.#disk = disk;
    this.#clock = clock;
  }

  #onDisk(crawl: string, queue: LocalQueueName | typeof TIMED): DiskQueue {
    const partition = `${crawlPrefix(crawl)}queue-${queue}`;
    if (!this.#queues.has(partition)) this.#queues.set(partition, new DiskQueue(this.#disk, this.#clock, partition));
    return this.#queues.get(partition)!;
  }

  async send(queue: QueueName, messages: readonly Outgoing[]): Promise<void> {
    for (const { message, delayMs = 0, release } of messages) {
      if (queue === 'responses' && message.type === 'response' && inlineBytes(message)) this.#keep(message, release);
      else {
        release?.();
        const text = encodeMessage(message);
        const isChunk = queue === 'responses' && message.type === 'expand' && message.job.kind === 'chunk';
        let onDisk = this.#onDisk(message.crawl, isChunk ? 'chunks' : queue);
        if (queue === 'requests' && onDisk.isRanked && (delayMs > 0 || message.type === 'wake'))
          onDisk = this.#onDisk(message.crawl, TIMED);
        const priority = isChunk || message.type === 'request' ? message.job.priority : undefined;
        onDisk.push(text, Math.min(delayMs, MAX_DELAY_MS), priority);
        if (isRedirect(queue, message)) this.redirects++;
        if (queue === 'items') this.itemBytes += weightOf(message, text.length);
      }
    }
    if (messages.length > 0) this.onSend(queue, messages.length);
  }

  #keep(message: Message & { type: 'response' }, release?: () => void): void {
    const { id } = message.job;
    const bytes = inlineBytes(message)!.length;
    this.pageBytes += bytes;
    const deferred: (() => void)[] = [];
    this.#deferred.set(id, deferred);
    const acknowledge = (): void => {
      if (this.#deferred.get(id) === deferred) this.#deferred.delete(id);
      this.pageBytes -= bytes;
      release?.();
      for (const remove of deferred) remove();
    };
    this.#pages.push({ message, acknowledge, bytes });
  }

  /** The runner sweeps only when it has nothing left to deliver. */
  async backlogged(): Promise<boolean> {
    return false;
  }

  get waitingPages(): number {
    return this.#pages.length;
  }

  /** Downloaded pages that wait in memory or are being parsed. */
  get unparsed(): number {
    return this.#deferred.size;
  }

  /** When a message can next be taken. Infinite if there is none that is not in hand. */
  nextAt(crawl: string, queue: LocalQueueName): number {
    if (queue === 'responses' && this.#pages.length > 0) return 0;
    const at = this.#onDisk(crawl, queue).nextAt();
    return queue === 'requests' ? Math.min(at, this.#onDisk(crawl, TIMED).nextAt()) : at;
  }

  /** Whether a chunk holds a request of a higher priority than any that waits, or none waits. */
  isChunkNext(crawl: string): boolean {
    const next = (queue: LocalQueueName): number => this.#onDisk(crawl, queue).nextPriority() ?? -Infinity;
    return next('chunks') > next('requests');
  }

  /** Up to `limit` messages, and no more once they weigh `maxBytes`. */
  take(crawl: string, queue: LocalQueueName, limit: number, maxBytes = Infinity): Taken[] {
    const taken: Taken[] = [];
    const onDisk = this.#onDisk(crawl, queue);
    const timed = queue === 'requests' ? this.#onDisk(crawl, TIMED) : undefined;
    for (let bytes = 0, next; taken.length < limit && bytes < maxBytes && (next = timed?.take() ?? onDisk.take());) {
      const { text, remove } = next;
      const message = decodeMessage(text);
      const acknowledge = (): void => {
        const deferred = message.type === 'request' ? this.#deferred.get(message.job.id) : undefined;
        if (deferred) deferred.push(remove);
        else remove();
        if (this.redirects > 0 && isRedirect(queue, message)) this.redirects--;
      };
      taken.push({ message, acknowledge });
      const weight = weightOf(message, text.length);
      bytes += weight;
      if (queue === 'items') this.itemBytes = Math.max(0, this.itemBytes - weight);
    }
    return queue === 'responses' ? [...taken, ...this.#takePages(limit - taken.length)] : taken;
  }

  #takePages(limit: number): Taken[] {
    let bytes = 0;
    const last = this.#pages.findIndex((page) => (bytes += page.bytes) >= BATCH_BYTES);
    return this.#pages.splice(0, last < 0 ? limit : Math.min(limit, last + 1));
  }
}
