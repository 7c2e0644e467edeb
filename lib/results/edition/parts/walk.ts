import { gzipSync } from 'node:zlib';
import { allFinished } from '../../../base/concurrency.ts';
import type { Store } from '../../../ports/store.ts';
import { lineStart, type Part, readEntries, type Shelf, slotOf, SLOTS } from './edition.ts';
import { addTo, type Pile, takeFrom } from './pile.ts';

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

export const zipLines = (lines: readonly string[], start = ''): Buffer =>
  gzipSync(`${start}${lines.join(`\n${start}`)}\n`, { level: GZIP_LEVEL });

/** The parts that hold the pile's slots, in steps that each take about `limit` of its lines. */
export function stepsOf({ parts }: Shelf, { sizes }: Pile, limit: number): Piece[][] {
  const steps: Piece[][] = [];
  let [at, size, piece] = [0, Infinity, undefined as Piece | undefined];
  for (const slot of Uint16Array.from(sizes.keys()).sort()) {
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
    size += sizes.get(slot)!;
  }
  return steps;
}

/** Gives what a slot's entries become, from them and from the pile's lines for it. */
export type Settle = (entries: readonly string[], lines: readonly string[], slot: number) => readonly string[];

/** Each piece of a step that has to be written anew, with its entries by slot. */
export async function settleStep(
  store: Store,
  spider: string,
  { table }: Shelf,
  pile: Pile,
  step: readonly Piece[],
  settle: Settle,
): Promise<{ piece: Piece; slots: [slot: number, entries: readonly string[]][] }[]> {
  const stored = await allFinished(step.map(({ part }) => readEntries(store, spider, table, part[1])));
  const lines = await takeFrom(store, pile, step[0]!.from, step.at(-1)!.to);
  return step.flatMap((piece, index) => {
    const old = new Map<number, string[]>();
    for (const entry of stored[index]!) addTo(old, slotOf(entry), entry);
    const slots: [number, readonly string[]][] = [];
    let isChanged = !piece.isWhole;
    for (const slot of Uint16Array.from(new Set([...old.keys(), ...piece.touched])).sort()) {
      if (slot < piece.from || slot >= piece.to) continue;
      const before = old.get(slot) ?? NONE;
      const after = pile.sizes.has(slot) ? settle(before, lines.get(slot) ?? NONE, slot) : before;
      isChanged ||= after.length !== before.length || after.some((entry, at) => entry !== before[at]);
      if (after.length > 0) slots.push([slot, after]);
    }
    return isChanged ? [{ piece, slots }] : [];
  });
}

const NONE: readonly string[] = [];

/** Cuts the entries of the slots that start at `from` into parts of about `size`. */
export function toParts(
  from: number,
  slots: readonly (readonly [number, readonly string[]])[],
  size: number,
  nextName: () => string,
): { part: Part; bytes?: Buffer }[] {
  const lengths = slots.map(([, entries]) => entries.reduce((sum, { length }) => sum + length, 0));
  const total = lengths.reduce((sum, length) => sum + length, 0);
  // Even shares, so that a part which has just outgrown its size leaves no sliver.
  const share = total / Math.ceil(total / size);
  const groups = new Map<number, (typeof slots)[number][]>();
  let sum = 0;
  for (const [at, slot] of slots.entries()) {
    addTo(groups, Math.floor(sum / share), slot);
    sum += lengths[at]!;
  }
  if (groups.size === 0) return [{ part: [from, ''] }];
  return Array.from(groups.values(), (group, at) => {
    const name = nextName();
    const entries = group.flatMap(([, own]) => own);
    return { part: [at === 0 ? from : group[0]![0], name], bytes: zipLines(entries, lineStart(name)) };
  });
}
