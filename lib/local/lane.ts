import { type Clock, uniqueToken } from '../ports/clock.ts';
import type { Key } from '../ports/ledger.ts';
import type { Disk } from './disk.ts';

const READ_AHEAD = 200;
const TIME_DIGITS = 9;
/** How soon a message that another process sent, such as a seed, is noticed. */
const LOOK_AGAIN_MS = 250;

const dueAt = (sort: string): number => parseInt(sort.slice(0, TIME_DIGITS), 36);

/** One queue on disk, in order of when its messages are due. A message stays there until it is removed. */
export class Lane {
  readonly #disk: Disk;
  readonly #clock: Clock;
  readonly #partition: string;
  /** The sort keys of messages that are read ahead or in hand. */
  readonly #out = new Set<string>();
  #ahead: { sort: string; value: string }[] = [];
  /** When the first message that is not out is due, as far as this process knows. */
  #nextAt = 0;
  #lookedAt = 0;

  constructor(disk: Disk, clock: Clock, partition: string) {
    this.#disk = disk;
    this.#clock = clock;
    this.#partition = partition;
  }

  #key(sort: string): Key {
    return { partition: this.#partition, sort };
  }

  push(text: string, delayMs: number): void {
    const due = Math.ceil(this.#clock.now() + delayMs);
    const key = this.#key(due.toString(36).padStart(TIME_DIGITS, '0') + uniqueToken(this.#clock));
    this.#disk.change([key], () => this.#disk.set(key, text));
    this.#nextAt = Math.min(this.#nextAt, due);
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
      .range(this.#partition, this.#out.size + READ_AHEAD)
      .filter(({ sort }) => !this.#out.has(sort));
    this.#ahead = waiting.filter(({ sort }) => dueAt(sort) <= now);
    for (const { sort } of this.#ahead) this.#out.add(sort);
    const later = waiting[this.#ahead.length];
    this.#nextAt = later ? dueAt(later.sort) : waiting.length >= READ_AHEAD ? now : Infinity;
    this.#lookedAt = now;
  }

  /** Up to `limit` messages that are due, each with the function that removes it. */
  take(limit: number): { text: string; remove: () => void }[] {
    const taken = [];
    while (taken.length < limit && this.nextAt() <= this.#clock.now() && this.#ahead.length > 0) {
      const { sort, value } = this.#ahead.shift()!;
      const key = this.#key(sort);
      const remove = (): void => {
        this.#disk.change([key], () => this.#disk.set(key, undefined));
        this.#out.delete(sort);
      };
      taken.push({ text: value, remove });
    }
    return taken;
  }
}
