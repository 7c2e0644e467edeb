import { gzipSync } from 'node:zlib';
import { allFinished } from '../../../base/concurrency.ts';
import { lineBytes } from '../../../base/line-bytes.ts';
import type { Store } from '../../../ports/store.ts';
import { encodingOf, type Part, readEntries, type Shelf, slotOf, SLOTS } from './edition.ts';
import { type Pile, takeFrom } from './pile.ts';

/** A range of one part's slots: all of them, unless the crawl brings them more than fits in memory. */
export interface Piece {
  readonly from: number;
  to: number;
  readonly part: Part;
  isWhole: boolean;
  /** Those of them that the pile has. */
  readonly touched: number[];
}

const PIECES_A_STEP = 16;
/** These files are written at every finish, so speed counts for more than size. */
const GZIP_LEVEL = 1;

export function zipLines(table: string, lines: readonly string[], start = ''): Buffer {
  return gzipSync(lineBytes(lines, encodingOf(table), start), { level: GZIP_LEVEL, chunkSize: 2 ** 16 });
}

/** The parts that hold the pile's slots, in steps that each take about `limit` of its bytes. */
export function stepsOf({ parts }: Shelf, { bytes }: Pile, limit: number): Piece[][] {
  const steps: Piece[][] = [];
  let [at, size, piece] = [0, Infinity, undefined as Piece | undefined];
  for (let slot = 0; slot < SLOTS; slot++) {
    if (bytes[slot] === 0) continue;
    while ((parts[at + 1]?.[0] ?? SLOTS) <= slot) at++;
    const part = parts[at]!;
    if (piece?.part !== part || size >= limit) {
      const isWhole = piece?.part !== part;
      if (!isWhole) Object.assign(piece!, { to: slot, isWhole });
      piece = { from: isWhole ? part[0] : slot, to: parts[at + 1]?.[0] ?? SLOTS, part, isWhole, touched: [] };
      if (size < limit && steps.at(-1)!.length < PIECES_A_STEP) steps.at(-1)!.push(piece);
      else {
        steps.push([piece]);
        size = 0;
      }
    }
    piece.touched.push(slot);
    size += bytes[slot]!;
  }
  return steps;
}

/** Adds to `next` what a slot's entries become, from them and from the pile's values for it. */
export type Settle<T> = (entries: readonly string[], values: readonly T[], next: string[]) => void;

/** Each piece of a step that has to be written anew, with its entries. */
export async function* settleStep<T>(
  store: Store,
  spider: string,
  { shelf, pile }: { shelf: Shelf; pile: Pile<T> },
  step: readonly Piece[],
  settle: Settle<T>,
): AsyncGenerator<[Piece, string[]]> {
  const stored = await allFinished(step.map(({ part }) => readEntries(store, spider, shelf.table, part[1])));
  const valuesOf = await takeFrom(store, pile, step[0]!.from, step.at(-1)!.to);
  for (const piece of step) {
    const [old, next] = [stored.shift()!, [] as string[]];
    let at = 0;
    const upTo = (slot: number): string[] => {
      const first = at;
      while (at < old.length && slotOf(old[at]!) < slot) at++;
      return old.slice(first, at);
    };
    upTo(piece.from);
    for (const slot of piece.touched) {
      while (at < old.length && slotOf(old[at]!) < slot) next.push(old[at++]!);
      settle(upTo(slot + 1), valuesOf(slot), next);
    }
    for (const entry of upTo(piece.to)) next.push(entry);
    if (!piece.isWhole || next.length !== old.length || next.some((entry, n) => entry !== old[n])) yield [piece, next];
  }
}

/** Cuts the entries of the slots that start at `from` into parts of about `size`, and gives each with its first slot. */
export function* inParts(from: number, entries: readonly string[], size: number): Generator<[number, string[]]> {
  const total = entries.reduce((sum, { length }) => sum + length, 0);
  // Even shares, so that a part which has just outgrown its size leaves no sliver.
  const share = total / Math.ceil(total / size);
  let first = 0;
  for (let at = 1, sum = 0; at < entries.length && total > size; at++) {
    sum += entries[at - 1]!.length;
    if (sum < share || slotOf(entries[at]!) === slotOf(entries[at - 1]!)) continue;
    yield [from, entries.slice(first, at)];
    [from, first, sum] = [slotOf(entries[at]!), at, sum % share];
  }
  yield [from, entries.slice(first)];
}
