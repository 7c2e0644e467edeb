import { inlineBytes, type Message, type QueueName } from '../../model/messages.ts';
import type { Clock } from '../../ports/clock.ts';
import { MAX_DELAY_MS, type Outgoing, type Queues } from '../../ports/queues.ts';
import { crawlPrefix } from '../../state/partitions.ts';
import { DiskQueue, type Taken } from './disk-queue.ts';
import type { Disk } from './disk.ts';

/** A batch's pages are decoded and parsed side by side. Past this, they outlive the collector's young generation. */
const BATCH_BYTES = 512 * 1024;

/** Chunks are for the parse stage. They wait apart, so that the runner can open one only when it needs more requests. */
export type LocalQueueName = QueueName | 'chunks';

/** Among requests with priorities, wake-ups and retries wait apart and go when they are due, or they might never go. */
const TIMED = 'requests-timed';

/**
 * Hands messages from one stage to the next within a process. A page or a redirect never reaches the disk: its send ends
 * once it has been parsed, so its request stays queued until then, and a kill costs a second download of those in hand.
 */
export class LocalQueues implements Queues {
  readonly delayStepMs = 1;
  readonly #disk: Disk;
  readonly #clock: Clock;
  readonly #queues = new Map<string, Partial<Record<LocalQueueName | typeof TIMED, DiskQueue>>>();
  readonly #pages: Taken[] = [];
  /** The pages that wait or are being parsed, and their weight. */
  unparsed = 0;
  pageBytes = 0;
  onPage: ((bytes: number) => void) | undefined;
  /** The weight of the items that this process has queued. */
  itemBytes = 0;
  /** Set while a suspect download runs alone. Nothing is parsed until it ends, so its page cannot wait for that. */
  isParsingHeld = false;
  /** Told of each send by the runner's stages, so that it need not poll. */
  onSend: (() => void) | undefined;

  constructor(disk: Disk, clock: Clock) {
    this.#disk = disk;
    this.#clock = clock;
  }

  #onDisk(crawl: string, queue: LocalQueueName | typeof TIMED): DiskQueue {
    const own = this.#queues.get(crawl) ?? this.#queues.set(crawl, {}).get(crawl)!;
    return (own[queue] ??= new DiskQueue(this.#disk, this.#clock, `${crawlPrefix(crawl)}queue-${queue}`));
  }

  async send(queue: QueueName, messages: readonly Outgoing[]): Promise<void> {
    const kept: Promise<void>[] = [];
    const mayKeep = queue === 'responses' && this.onSend && !this.isParsingHeld;
    for (const { message, delayMs = 0 } of messages) {
      const bytes = inlineBytes(message);
      if (mayKeep && (bytes || (message.type === 'response' && message.replacement)))
        kept.push(this.#keep(message, bytes?.length ?? 0));
      else this.#push(queue, message, delayMs);
    }
    if (messages.length > 0) this.onSend?.();
    for (const parsed of kept) await parsed;
  }

  #push(queue: QueueName, message: Message, delayMs: number): void {
    const isChunk = queue === 'responses' && message.type === 'expand' && message.job.kind === 'chunk';
    let onDisk = this.#onDisk(message.crawl, isChunk ? 'chunks' : queue);
    if (queue === 'requests' && onDisk.isRanked && (delayMs > 0 || message.type === 'wake'))
      onDisk = this.#onDisk(message.crawl, TIMED);
    const priority = isChunk || message.type === 'request' ? message.job.priority : undefined;
    const weight = onDisk.push(message, Math.min(delayMs, MAX_DELAY_MS), priority);
    if (queue === 'items') this.itemBytes += weight;
  }

  #keep(message: Message, weight: number): Promise<void> {
    this.unparsed++;
    this.pageBytes += weight;
    this.onPage?.(weight);
    return new Promise((resolve) => {
      const acknowledge = (): void => {
        this.unparsed--;
        this.pageBytes -= weight;
        resolve();
      };
      this.#pages.push({ message, weight, acknowledge });
    });
  }

  /** The runner sweeps only when it has nothing left to deliver. */
  async backlogged(): Promise<boolean> {
    return false;
  }

  get waitingPages(): number {
    return this.#pages.length;
  }

  /** Whether it has no message, due or not, that is not in hand. */
  isEmpty(crawl: string, queue: LocalQueueName, now: number): boolean {
    if (queue === 'responses' && this.#pages.length > 0) return false;
    if (queue === 'requests' && this.#onDisk(crawl, TIMED).nextAt(now) < Infinity) return false;
    return this.#onDisk(crawl, queue).nextAt(now) === Infinity;
  }

  /** Whether a chunk holds a request of a higher priority than any that waits, or none waits. */
  isChunkNext(crawl: string): boolean {
    const next = (queue: LocalQueueName): number =>
      this.#onDisk(crawl, queue).nextPriority(this.#clock.now()) ?? -Infinity;
    return next('chunks') > next('requests');
  }

  /** Up to `limit` messages, and no more once they weigh `maxBytes`. */
  take(crawl: string, queue: LocalQueueName, limit: number, maxBytes = Infinity, now = this.#clock.now()): Taken[] {
    const taken: Taken[] = [];
    const onDisk = this.#onDisk(crawl, queue);
    const timed = queue === 'requests' ? this.#onDisk(crawl, TIMED) : undefined;
    let [bytes, pageBytes] = [0, 0];
    while (taken.length < limit && bytes < maxBytes && pageBytes < BATCH_BYTES) {
      const stored = timed?.take(now) ?? onDisk.take(now);
      const next = stored ?? (queue === 'responses' ? this.#pages.shift() : undefined);
      if (!next) break;
      taken.push(next);
      if (stored) bytes += next.weight;
      else pageBytes += next.weight;
    }
    if (queue === 'items') this.itemBytes = Math.max(0, this.itemBytes - bytes);
    return taken;
  }
}
