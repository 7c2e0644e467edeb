import { decodeMessage, encodeMessage, type Message, weightOf } from '../../model/messages.ts';
import { priorityIn, rankOf } from '../../model/request/priority.ts';
import { type Clock, uniqueToken } from '../../ports/clock.ts';
import type { Key } from '../../ports/ledger.ts';
import type { Disk } from './disk.ts';

/** The bundles whose turn is known, and the most that one holds. */
const READ_AHEAD = 64;
const BUNDLE = { messages: 32, bytes: 256 * 1024 };
/** What a message's objects take, however short its text. */
const LEAST_WEIGHT = 2100;
const TIME_DIGITS = 9;
/** How soon a message that another process sent, such as a seed, is noticed. */
const LOOK_AGAIN_MS = 250;
/** JSON has no line break of its own. */
const BETWEEN = ',\n';

export interface Taken {
  readonly message: Message;
  /** About the bytes that it keeps in memory. */
  readonly weight: number;
  acknowledge(): void;
}

interface Queued extends Taken {
  readonly text: string;
}

/** Messages that share an entry on disk. Each commit writes those that are yet to be acknowledged, if any are. */
interface Bundle {
  readonly key: Key;
  readonly left: Set<Queued>;
  readonly waiting: Queued[];
  bytes: number;
}

/** A message with a priority has no delay. */
const dueAt = (sort: string): number => (priorityIn(sort) === 0 ? parseInt(sort.slice(0, TIME_DIGITS), 36) : 0);

/**
 * One queue, in order of priority and then of when its messages are due. It hands over the very objects that it was
 * given. The disk is only for what a kill must not lose, and for a backlog that is too long to keep in memory.
 */
export class DiskQueue {
  readonly #disk: Disk;
  readonly #clock: Clock;
  readonly #partition: string;
  /** The sort keys of the next bundles. Those beyond them are only on disk. */
  #ahead: string[] = [];
  /** By sort key, the bundles that are ahead and in memory, or in hand. */
  readonly #loaded = new Map<string, Bundle>();
  /** By priority, the bundle that takes new messages until the next commit. */
  #open = new Map<number | undefined, Bundle>();
  /** When the first bundle beyond those is due, as far as this process knows. */
  #nextAt = 0;
  #lookedAt = 0;
  /** Whether a message with a priority has been seen in it. */
  isRanked = false;

  constructor(disk: Disk, clock: Clock, partition: string) {
    this.#disk = disk;
    this.#clock = clock;
    this.#partition = partition;
  }

  #bundle(sort: string): Bundle {
    return { key: { partition: this.#partition, sort }, left: new Set(), waiting: [], bytes: 0 };
  }

  #save({ key, left }: Bundle): void {
    const encode = (): string | undefined => {
      if (this.#open.size > 0) this.#open = new Map();
      const texts = Array.from(left, ({ text }) => text);
      return texts.length > 1 ? `[${texts.join(BETWEEN)}]` : texts[0];
    };
    this.#disk.change([key], () => this.#disk.set(key, encode));
  }

  #add(bundle: Bundle, message: Message, text: string): Queued {
    const queued: Queued = {
      message,
      text,
      weight: Math.max(LEAST_WEIGHT, weightOf(message, text.length)),
      acknowledge: () => {
        bundle.left.delete(queued);
        if (bundle.left.size === 0) this.#loaded.delete(bundle.key.sort);
        this.#save(bundle);
      },
    };
    bundle.left.add(queued);
    bundle.waiting.push(queued);
    bundle.bytes += text.length;
    return queued;
  }

  /** Gives the message's weight. */
  push(message: Message, delayMs: number, priority?: number): number {
    this.isRanked ||= priority !== undefined;
    let bundle = delayMs > 0 ? undefined : this.#open.get(priority);
    const isNew = !bundle?.waiting.length || bundle.left.size >= BUNDLE.messages || bundle.bytes >= BUNDLE.bytes;
    if (isNew) bundle = this.#begin(delayMs, priority);
    const { weight } = this.#add(bundle!, message, encodeMessage(message));
    if (isNew) this.#save(bundle!);
    return weight;
  }

  #begin(delayMs: number, priority?: number): Bundle {
    const now = this.#clock.now();
    const due = Math.ceil(now + delayMs);
    const sort =
      (delayMs > 0 ? '' : rankOf(priority)) + due.toString(36).padStart(TIME_DIGITS, '0') + uniqueToken(this.#clock);
    const bundle = this.#bundle(sort);
    if (delayMs <= 0) this.#open.set(priority, bundle);
    const isNext = this.#nextAt > now && this.#ahead.length < READ_AHEAD;
    if (delayMs > 0 || !(isNext || sort < (this.#ahead.at(-1) ?? ''))) {
      this.#nextAt = Math.min(this.#nextAt, due);
      return bundle;
    }
    this.#ahead.splice(this.#ahead.findLastIndex((other) => other < sort) + 1, 0, sort);
    this.#loaded.set(sort, bundle);
    const last = this.#loaded.get(this.#ahead.at(-1)!);
    if (this.#ahead.length > READ_AHEAD && last?.left.size === last?.waiting.length) {
      this.#loaded.delete(this.#ahead.pop()!);
      this.#nextAt = now;
    }
    return bundle;
  }

  /** That of the message which would be taken now, if there is one. */
  nextPriority(now: number): number | undefined {
    this.nextAt(now);
    return this.#ahead.length > 0 ? priorityIn(this.#ahead[0]!) : undefined;
  }

  /** When a message can next be taken. Infinite if all are in hand. */
  nextAt(now: number): number {
    if (this.#ahead.length === 0 && (this.#nextAt <= now || now - this.#lookedAt > LOOK_AGAIN_MS)) this.#readAhead(now);
    return this.#ahead.length > 0 ? now : this.#nextAt;
  }

  #readAhead(now: number): void {
    // Only what has stayed beyond those ahead can be held back, so a look for others' messages costs no commit.
    if (this.#nextAt < Infinity) this.#disk.commit();
    const waiting = this.#disk
      .sortKeys(this.#partition, this.#loaded.size + READ_AHEAD)
      .filter((sort) => !this.#loaded.has(sort));
    this.#ahead = waiting.filter((sort) => dueAt(sort) <= now);
    this.isRanked ||= waiting.some((sort) => priorityIn(sort) !== 0);
    const later = waiting.find((sort) => dueAt(sort) > now);
    this.#nextAt = Math.min(
      later ? dueAt(later) : Infinity,
      waiting.length >= READ_AHEAD && dueAt(waiting.at(-1)!) <= now ? now : Infinity,
    );
    this.#lookedAt = now;
  }

  #load(sort: string): Bundle {
    const bundle = this.#bundle(sort);
    const stored = this.#disk.get(bundle.key);
    if (stored === undefined) return bundle;
    for (const text of stored[0] === '[' ? stored.slice(1, -1).split(BETWEEN) : [stored])
      this.#add(bundle, decodeMessage(text), text);
    this.#loaded.set(sort, bundle);
    return bundle;
  }

  /** The next message that is due. */
  take(now: number): Taken | undefined {
    while (this.nextAt(now) <= now && this.#ahead.length > 0) {
      const { waiting } = this.#loaded.get(this.#ahead[0]!) ?? this.#load(this.#ahead[0]!);
      const next = waiting.shift();
      if (waiting.length === 0) this.#ahead.shift();
      if (next) return next;
    }
    return undefined;
  }
}
