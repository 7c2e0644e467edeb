import { priorityIn, rankOf } from '../../model/request/priority.ts';
import { type Clock, uniqueToken } from '../../ports/clock.ts';
import type { Key } from '../../ports/ledger.ts';
import type { Disk } from './disk.ts';

const READ_AHEAD = 200;
const TIME_DIGITS = 9;
/** How soon a message that another process sent, such as a seed, is noticed. */
const LOOK_AGAIN_MS = 250;

/** A message with a priority has no delay. */
const dueAt = (sort: string): number => (priorityIn(sort) === 0 ? parseInt(sort.slice(0, TIME_DIGITS), 36) : 0);

/** One queue on disk, in order of priority and then of when its messages are due. A message stays there until it is removed. */
export class DiskQueue {
  readonly #disk: Disk;
  readonly #clock: Clock;
  readonly #partition: string;
  /** The sort keys of messages that are read ahead or in hand. */
  readonly #out = new Set<string>();
  /** Only keys are read ahead, as a message can be large. */
  #ahead: string[] = [];
  /** When the first message that is not out is due, as far as this process knows. */
  #nextAt = 0;
  #lookedAt = 0;
  /** Whether a message with a priority has been seen in it. */
  isRanked = false;

  constructor(disk: Disk, clock: Clock, partition: string) {
    this.#disk = disk;
    this.#clock = clock;
    this.#partition = partition;
  }

  #key(sort: string): Key {
    return { partition: this.#partition, sort };
  }

  push(text: string, delayMs: number, priority?: number): void {
    const due = Math.ceil(this.#clock.now() + delayMs);
    const key = this.#key(
      (delayMs > 0 ? '' : rankOf(priority)) + due.toString(36).padStart(TIME_DIGITS, '0') + uniqueToken(this.#clock),
    );
    this.#disk.change([key], () => this.#disk.set(key, text));
    this.#nextAt = Math.min(this.#nextAt, due);
    this.isRanked ||= priority !== undefined;
    if (this.isRanked && delayMs <= 0) this.#overtake(key.sort);
  }

  /** Puts a new message among those that were read ahead, if it goes before any of them. */
  #overtake(sort: string): void {
    if (sort > (this.#ahead.at(-1) ?? '')) return;
    this.#ahead.splice(
      this.#ahead.findIndex((other) => other > sort),
      0,
      sort,
    );
    this.#out.add(sort);
    if (this.#ahead.length > READ_AHEAD) this.#out.delete(this.#ahead.pop()!);
  }

  /** That of the message which would be taken now, if there is one. */
  nextPriority(): number | undefined {
    this.nextAt();
    return this.#ahead.length > 0 ? priorityIn(this.#ahead[0]!) : undefined;
  }

  /** When a message can next be taken. Infinite if all are in hand. */
  nextAt(): number {
    const now = this.#clock.now();
    if (this.#ahead.length === 0 && (this.#nextAt <= now || now - this.#lookedAt > LOOK_AGAIN_MS)) this.#readAhead(now);
    return this.#ahead.length > 0 ? now : this.#nextAt;
  }

  #readAhead(now: number): void {
    this.#disk.commit();
    const waiting = this.#disk
      .sortKeys(this.#partition, this.#out.size + READ_AHEAD)
      .filter((sort) => !this.#out.has(sort));
    this.#ahead = waiting.filter((sort) => dueAt(sort) <= now);
    for (const sort of this.#ahead) this.#out.add(sort);
    this.isRanked ||= waiting.some((sort) => priorityIn(sort) !== 0);
    const later = waiting.find((sort) => dueAt(sort) > now);
    this.#nextAt = Math.min(
      later ? dueAt(later) : Infinity,
      waiting.length >= READ_AHEAD && dueAt(waiting.at(-1)!) <= now ? now : Infinity,
    );
    this.#lookedAt = now;
  }

  /** The next message that is due, with the function that removes it. */
  take(): { text: string; remove: () => void } | undefined {
    while (this.nextAt() <= this.#clock.now() && this.#ahead.length > 0) {
      const sort = this.#ahead.shift()!;
      const key = this.#key(sort);
      const remove = (): void => {
        this.#disk.change([key], () => this.#disk.set(key, undefined));
        this.#out.delete(sort);
      };
      const text = this.#disk.get(key);
      if (text !== undefined) return { text, remove };
    }
    return undefined;
  }
}
