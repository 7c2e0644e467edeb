import { mapLimited } from '../../../base/concurrency.ts';
import { readBody, type Store } from '../../../ports/store.ts';
import { slotOf, SLOTS } from './edition.ts';

/**
 * Lines gathered by slot, in bounded memory. What does not fit goes to the store as a run: a file of lines in the order
 * of their slots, after an index of where each slot starts. It is plain data, so another invocation can go on from it.
 */
export interface Pile {
  held: Map<number, string[]>;
  /** By slot, the length of all that was added. */
  readonly sizes: Map<number, number>;
  readonly runs: string[];
}

const INDEX_BYTES = 4 * (SLOTS + 1);
const READS_AT_ONCE = 16;

export const newPile = (): Pile => ({ held: new Map(), sizes: new Map(), runs: [] });

export function addTo<K, V>(groups: Map<K, V[]>, key: K, value: V): void {
  if (!groups.get(key)?.push(value)) groups.set(key, [value]);
}

export function pileUp({ held, sizes }: Pile, slot: number, line: string): void {
  addTo(held, slot, line);
  sizes.set(slot, (sizes.get(slot) ?? 0) + line.length);
}

export async function spill(store: Store, pile: Pile, key: string): Promise<void> {
  if (pile.held.size === 0) return;
  const index = Buffer.alloc(INDEX_BYTES);
  const pieces = [index];
  for (let slot = 0, offset = INDEX_BYTES; slot <= SLOTS; slot++) {
    index.writeUInt32LE(offset, 4 * slot);
    const lines = pile.held.get(slot);
    if (lines) offset += pieces[pieces.push(Buffer.from(`${lines.join('\n')}\n`)) - 1]!.length;
  }
  pile.held = new Map();
  await store.put(key, Buffer.concat(pieces));
  pile.runs.push(key);
}

/** The lines of the slots from `from` up to `to`, in the order of their adding. */
export async function takeFrom(store: Store, pile: Pile, from: number, to: number): Promise<Map<number, string[]>> {
  if (pile.runs.length === 0) return pile.held;
  const read = async (key: string, offset: number, length: number): Promise<Buffer> => {
    const bytes = length > 0 ? await readBody(store, { key, range: { offset, length } }) : new Uint8Array();
    return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  };
  const pieces = await mapLimited(pile.runs, READS_AT_ONCE, async (run) => {
    const index = await read(run, 4 * from, 4 * (to - from + 1));
    return read(run, index.readUInt32LE(), index.readUInt32LE(index.length - 4) - index.readUInt32LE());
  });
  const slots = new Map<number, string[]>();
  for (const piece of pieces)
    for (const line of piece.toString().split('\n')) if (line) addTo(slots, slotOf(line), line);
  for (let slot = from; slot < to; slot++) for (const line of pile.held.get(slot) ?? []) addTo(slots, slot, line);
  return slots;
}
