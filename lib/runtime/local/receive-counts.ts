import { closeSync, existsSync, mkdirSync, openSync, readFileSync, rmSync, writeSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Message, QueueName } from '../../model/messages.ts';
import type { Delivery } from '../../ports/queues.ts';
import { crawlPartition } from '../../state/partitions.ts';
import type { LocalPorts } from './ports.ts';

/**
 * The part of a receive that a message is charged when the whole process was killed from outside, which is seldom
 * its fault. Only a callback, where a page can use up the machine's memory, is suspected at once.
 */
const CHARGE_WHEN_KILLED: Record<QueueName, number> = {
  requests: 0,
  'requests-solo': 0,
  renders: 0,
  'renders-solo': 0,
  responses: 1,
  'responses-solo': 0.5,
  items: 0.25,
  'items-solo': 0.5,
};

type InHand = [queue: QueueName, ids: string[]][];

/**
 * Stands in for SQS's receive count. What is in hand is noted in a small file before user code runs, and the next
 * start charges it. Counting in the ledger would cost a commit for each batch.
 */
export class ReceiveCounts {
  readonly #path: string;
  readonly #file: number;
  readonly #counts: Record<string, number>;
  readonly #isClean: boolean;
  readonly #inHand = new Set<InHand[number]>();
  #isNoted = false;

  /** `crashed` says that the last run was seen to die by its own hand. */
  constructor({ folder, disk }: LocalPorts, crawl: string, crashed: boolean) {
    this.#path = join(folder, 'running', crawl);
    const key = { partition: crawlPartition(crawl, 'strikes'), sort: 'all' };
    const counts = (this.#counts = (JSON.parse(disk.get(key) ?? '["",{}]') as [string, Record<string, number>])[1]);
    const inHand = this.#lastInHand();
    // Downloads are always under way, so they are suspected only when no other code of the user's was. A message that
    // was a suspect already ran none: it was on its way to the solo queue.
    const ranUserCode = ([queue, ids]: InHand[number]): boolean =>
      queue.endsWith('-solo') || (queue !== 'requests' && ids.some((id) => (counts[`${queue} ${id}`] ?? 0) < 1));
    const suspects = inHand.some(ranUserCode) ? inHand.filter(([queue]) => queue !== 'requests') : inHand;
    for (const [queue, ids] of suspects) {
      const charge = crashed ? 1 : CHARGE_WHEN_KILLED[queue];
      if (charge > 0) for (const id of ids) counts[`${queue} ${id}`] = (counts[`${queue} ${id}`] ?? 0) + charge;
    }
    if (suspects.length > 0) disk.change([key], () => disk.set(key, JSON.stringify(['strikes', counts])));
    disk.commit();
    this.#isClean = Object.keys(counts).length === 0;
    mkdirSync(dirname(this.#path), { recursive: true });
    this.#file = openSync(this.#path, 'w');
  }

  #lastInHand(): InHand {
    const [line] = existsSync(this.#path) ? readFileSync(this.#path, 'utf8').split('\n', 1) : [];
    try {
      return JSON.parse(line ?? '[]') as InHand;
    } catch {
      // The note is not synced, so a power cut can leave it empty or torn. Nobody is charged then.
      return [];
    }
  }

  delivery(queue: QueueName, message: Message): Delivery {
    // The note is written for each turn of the runner, and the start of an id tells those in hand apart.
    const id = 'job' in message ? message.job.id.slice(0, 12) : message.host;
    return { id, receives: this.#isClean ? 1 : 1 + Math.floor(this.#counts[`${queue} ${id}`] ?? 0), message };
  }

  /** The batches in hand. */
  get size(): number {
    return this.#inHand.size;
  }

  add(queue: QueueName, deliveries: readonly Delivery[]): InHand[number] {
    const batch: InHand[number] = [queue, deliveries.map(({ id }) => id)];
    this.#inHand.add(batch);
    this.#isNoted = false;
    return batch;
  }

  remove(batch: InHand[number]): void {
    this.#inHand.delete(batch);
    this.#isNoted &&= batch[0] === 'requests';
  }

  /** Comes before a batch that was added is started. */
  note(): void {
    if (!this.#isNoted) writeSync(this.#file, `${JSON.stringify([...this.#inHand])}\n`, 0);
    this.#isNoted = true;
  }

  /** Ends a run in which no message is to blame. */
  clear(): void {
    closeSync(this.#file);
    rmSync(this.#path, { force: true });
  }
}
