import { allFinished } from '../../../base/concurrency.ts';
import { linesIn } from '../../../base/line-bytes.ts';
import { merged } from '../../../base/merged.ts';
import { readBody, type Store } from '../../../ports/store.ts';
import { asciiJson } from '../../files/json-line.ts';
import { slotOf, SLOTS } from './edition.ts';

/**
 * Values gathered by slot, in bounded memory. What does not fit goes to the store as a run: a file of lines in the order of
 * their slots, each a slot and some values. It is plain data, so another invocation can go on from it.
 */
export interface Pile<T = unknown> {
  /** By slot, the bytes of all that was added. */
  readonly bytes: Float64Array;
  /** A slot's values are a chain, from its `last` by way of `previous`: an array each would keep the collector busy. */
  readonly held: T[];
  readonly previous: number[];
  readonly last: Int32Array;
  runs: Run[];
}

/** Where in a file the slots from this one on begin. */
type Mark = readonly [slot: number, offset: number];

/** The slots from `from` up to `to` of a file. It holds about as much as fits in memory for each `width` of slots. */
interface Run {
  readonly key: string;
  readonly marks: readonly Mark[];
  readonly from: number;
  readonly to: number;
  readonly width: number;
}

const MARKS = 128;
const RUNS_AT_ONCE = 8;

export function addTo<K, V>(groups: Map<K, V[]>, key: K, value: V): void {
  if (!groups.get(key)?.push(value)) groups.set(key, [value]);
}

export function newPile(): Pile {
  return { bytes: new Float64Array(SLOTS), held: [], previous: [], last: new Int32Array(SLOTS).fill(-1), runs: [] };
}

export function pileUp(pile: Pile, slot: number, value: unknown, bytes: number): void {
  pile.bytes[slot]! += bytes;
  pile.previous.push(pile.last[slot]!);
  pile.last[slot] = pile.held.push(value) - 1;
}

function heldIn<T>({ held, previous, last }: Pile<T>, slot: number): T[] {
  const values: T[] = [];
  for (let at = last[slot]!; at >= 0; at = previous[at]!) values.push(held[at]!);
  return values.reverse();
}

export function letGo({ held, previous, last }: Pile): void {
  held.length = previous.length = 0;
  last.fill(-1);
}

/** A row's `line` is raw JSON, and so has no tab or line break. */
type Value = { line?: string };

/** The values as JSON, and after it their lines, which are most of a run and need no escapes there. */
function encode(values: readonly Value[]): string {
  const lines = [''];
  lines[0] = asciiJson(
    values.map((value) => (value.line ? merged(value, { line: lines.push(value.line) - 1 }) : value)),
  );
  return lines.join('\t');
}

function decode<T>(text: string): T[] {
  const lines = text.split('\t');
  const values = JSON.parse(lines[0]!.slice(4)) as { line?: number | string }[];
  for (const value of values) if (value.line) value.line = lines[value.line as number];
  return values as T[];
}

async function writeRun(store: Store, key: string, slots: ReadonlyMap<number, string[]>): Promise<Run['marks']> {
  const order = Uint16Array.from(slots.keys()).sort();
  let size = 0;
  for (const lines of slots.values()) for (const line of lines) size += line.length + 1;
  const file = Buffer.alloc(size, '\n');
  const marks: Mark[] = [[0, 0]];
  let offset = 0;
  for (const slot of order) {
    if (offset - marks.at(-1)![1] >= size / MARKS) marks.push([slot, offset]);
    for (const line of slots.get(slot)!) offset += file.write(line, offset, 'latin1') + 1;
  }
  await store.put(key, file);
  return [...marks, [SLOTS, offset]];
}

export async function spill(store: Store, pile: Pile, key: string): Promise<void> {
  if (pile.held.length === 0) return;
  const lines = new Map<number, string[]>();
  for (const slot of pile.last.keys())
    if (pile.last[slot]! >= 0)
      lines.set(slot, [(4 * slot).toString(16).padStart(4, '0') + encode(heldIn(pile, slot) as Value[])]);
  letGo(pile);
  pile.runs.push({ key, marks: await writeRun(store, key, lines), from: 0, to: SLOTS, width: SLOTS });
}

const within = (runs: readonly Run[], from: number, to: number): Run[] =>
  runs
    .map((run) => ({ ...run, from: Math.max(run.from, from), to: Math.min(run.to, to) }))
    .filter((run) => run.from < run.to);

async function readRuns(store: Store, runs: readonly Run[]): Promise<Map<number, string[]>> {
  const pieces = await allFinished(
    runs.map(async ({ key, marks, from, to }) => {
      const offset = marks.findLast(([slot]) => slot <= from)![1];
      const length = marks.find(([slot]) => slot >= to)![1] - offset;
      return length > 0 ? linesIn(await readBody(store, { key, range: { offset, length } })) : [];
    }),
  );
  const slots = new Map<number, string[]>();
  for (const [at, { from, to }] of runs.entries()) {
    for (const line of pieces[at]!) if (slotOf(line) >= from && slotOf(line) < to) addTo(slots, slotOf(line), line);
  }
  return slots;
}

/**
 * If too many runs hold the slots from `from` up to `to`, joins some of them, as far beyond as fits in memory, and gives
 * true. Were each step to read every run, the reads would grow with the square of the crawl, and one of them always fail.
 */
export async function joinRuns(
  store: Store,
  pile: Pile,
  from: number,
  to: number,
  key: () => string,
): Promise<boolean> {
  const all = pile.runs.filter((run) => run.from < to && from < run.to);
  if (all.length <= RUNS_AT_ONCE) return false;
  const widest = all.reduce((best, run, at) => (run.width > all[best]!.width ? at : best), 0);
  // Neighbours, so that lines keep their order.
  const group = all.slice(0, widest + RUNS_AT_ONCE).slice(-RUNS_AT_ONCE);
  const width = 1 / group.reduce((sum, run) => sum + 1 / run.width, 0);
  const [first, last] = [pile.runs.indexOf(group[0]!), pile.runs.indexOf(group.at(-1)!)];
  const joined = { key: key(), from, to: Math.min(SLOTS, Math.max(to, from + Math.floor(width))), width };
  // One between them that starts further on would be overtaken, so the joined run ends there.
  for (const run of pile.runs.slice(first, last)) if (run.from >= to) joined.to = Math.min(joined.to, run.from);
  const marks = await writeRun(store, joined.key, await readRuns(store, within(group, from, joined.to)));
  pile.runs = pile.runs.flatMap((run, at) =>
    group.includes(run)
      ? [...within([run], 0, from), ...(at === first ? [{ ...joined, marks }] : []), ...within([run], joined.to, SLOTS)]
      : [run],
  );
  return true;
}

/** Gives the values of each slot from `from` up to `to`, in the order of their adding. */
export async function takeFrom<T>(
  store: Store,
  pile: Pile<T>,
  from: number,
  to: number,
): Promise<(slot: number) => T[]> {
  const lines = await readRuns(store, within(pile.runs, from, to));
  return (slot) =>
    lines
      .get(slot)
      ?.flatMap(decode<T>)
      .concat(heldIn(pile, slot)) ?? heldIn(pile, slot);
}
