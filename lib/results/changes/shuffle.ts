import { mapLimited } from '../../base/concurrency.ts';
import { sha1 } from '../../base/hash.ts';
import { uniqueToken } from '../../ports/clock.ts';
import type { Ports } from '../../ports/ports.ts';
import { readBody } from '../../ports/store.ts';

/** What a shuffle has put in the store. It is JSON, so that another invocation can go on from it. */
export interface Spilled {
  readonly runs: string[];
  /** Of all that was added, roughly. */
  bytes: number;
}

/** Keys are hashed into this many slots, and a bucket is a range of them, so its size can be chosen once the total is known. */
const SLOTS = 2 ** 14;
const INDEX_BYTES = 4 * (SLOTS + 1);
const READS_AT_ONCE = 32;

const slotOf = (key: string): number => Number.parseInt(sha1(key).slice(0, 4), 16) % SLOTS;

/**
 * Groups values by key, in bounded memory. What does not fit goes to the store as a run: a file of JSON lines in the
 * order of their slots, after an index of where each slot starts.
 */
export class Shuffle<T> {
  readonly #ports: Pick<Ports, 'store' | 'clock'>;
  readonly #prefix: string;
  readonly #spilled: Spilled;
  readonly #limitBytes: number;
  #held = new Map<string, T[]>();
  #heldBytes = 0;

  constructor(ports: Pick<Ports, 'store' | 'clock'>, prefix: string, spilled: Spilled, limitBytes: number) {
    this.#ports = ports;
    this.#prefix = prefix;
    this.#spilled = spilled;
    this.#limitBytes = limitBytes;
  }

  get isFull(): boolean {
    return this.#heldBytes >= this.#limitBytes;
  }

  get hasSpilled(): boolean {
    return this.#spilled.runs.length > 0;
  }

  get buckets(): number {
    return this.hasSpilled ? Math.min(SLOTS, Math.ceil(this.#spilled.bytes / this.#limitBytes)) : 1;
  }

  add(key: string, value: T, bytes: number): void {
    const group = this.#held.get(key);
    if (group) group.push(value);
    else this.#held.set(key, [value]);
    this.#heldBytes += bytes;
  }

  async spill(): Promise<void> {
    if (this.#held.size === 0) return;
    const groups = Array.from(this.#held, (group) => ({
      slot: slotOf(group[0]),
      line: Buffer.from(`${JSON.stringify(group)}\n`),
    }));
    this.#spilled.bytes += this.#heldBytes;
    [this.#held, this.#heldBytes] = [new Map(), 0];
    groups.sort((a, b) => a.slot - b.slot);
    const index = Buffer.alloc(INDEX_BYTES);
    for (let slot = 0, next = 0, offset = INDEX_BYTES; slot <= SLOTS; slot++) {
      index.writeUInt32LE(offset, 4 * slot);
      while (groups[next]?.slot === slot) offset += groups[next++]!.line.length;
    }
    const run = uniqueToken(this.#ports.clock).slice(-12);
    await this.#ports.store.put(this.#prefix + run, Buffer.concat([index, ...groups.map(({ line }) => line)]));
    this.#spilled.runs.push(run);
  }

  /** The groups of one bucket. If anything was spilled, all must have been. */
  async take(bucket: number): Promise<Iterable<T[]>> {
    const [from, to] = [bucket, bucket + 1].map((edge) => Math.floor((edge * SLOTS) / this.buckets)) as [
      number,
      number,
    ];
    const read = async (run: string, offset: number, length: number): Promise<Buffer> =>
      Buffer.from(
        length > 0 ? await readBody(this.#ports.store, { key: this.#prefix + run, range: { offset, length } }) : [],
      );
    const parts = await mapLimited(this.#spilled.runs, READS_AT_ONCE, async (run) => {
      const index = await read(run, 4 * from, 4 * (to - from + 1));
      const start = index.readUInt32LE();
      return read(run, start, index.readUInt32LE(index.length - 4) - start);
    });
    for (const part of parts) {
      for (const line of part.toString().split('\n').slice(0, -1)) {
        const [key, values] = JSON.parse(line) as [string, T[]];
        for (const value of values) this.add(key, value, 0);
      }
    }
    const groups = this.#held.values();
    [this.#held, this.#heldBytes] = [new Map(), 0];
    return groups;
  }
}
