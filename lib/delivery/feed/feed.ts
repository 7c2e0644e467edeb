import { UsageError } from '../../base/errors.ts';
import type { Change, Target } from '../../model/destinations.ts';
import { DocumentRow, isModeTable } from '../../model/document.ts';
import type { Store } from '../../ports/store.ts';
import { changedFields } from '../../results/edition/changes.ts';
import type { Position, Sites } from '../../results/edition/cursors.ts';
import { itemTables, readDeclaredTables } from '../../results/tables/catalog.ts';
import { chunkTable } from '../../results/tables/chunks.ts';
import { mergeTables } from '../../results/tables/merge.ts';
import { shortName, type Table, tablesOf } from '../../results/tables/tables.ts';
import { decodeFields, type Fields } from '../../results/tables/values.ts';
import type { Spider } from '../../spider/spider.ts';
import { chunkSteps } from './chunks.ts';
import { type Delta, rowSteps, type Step, type View } from './difference.ts';

/** What a destination follows of an edition. Its tables have the names by which users know them. */
export interface Feed {
  readonly tables: readonly Table[];
  /** What it takes to get there from another edition. */
  stepsFrom(from: View): Promise<Step[]>;
}

export async function feedOf(store: Store, spider: Spider, target: Target, to: View, sites?: Sites): Promise<Feed> {
  const { chunks, table: only } = target;
  if (chunks) {
    if (!to.shelves.some(({ table }) => table === DocumentRow.table)) return { tables: [], stepsFrom: async () => [] };
    const size = chunks === true ? undefined : chunks;
    return { tables: [chunkTable()], stepsFrom: (from) => chunkSteps(store, from, to, size) };
  }
  // With every column that they have had, as an old row may be of any earlier form.
  const known = mergeTables([...itemTables(spider), ...(await readDeclaredTables({ store })), ...tablesOf([])]);
  // A file has one set of columns, so like an export it holds only the rows that a crawl's mode is for.
  const modes = target.kind === 'file' && sites && Object.values(sites);
  const pairs = to.shelves
    .filter(({ table }) => !modes || modes.includes(isModeTable(table) ? table : ''))
    .flatMap((shelf) => known.filter(({ name }) => name === shelf.table))
    .map((stored) => ({ stored, shown: { ...stored, name: shortName(stored, known) } }))
    .filter(({ shown }) => only === undefined || shown.name === only);
  if (only !== undefined && !known.some((table) => shortName(table, known) === only))
    throw new UsageError(`It follows the table ${only}, which no item declares.`);
  return {
    tables: pairs.map(({ shown }) => shown),
    stepsFrom: async (from) =>
      pairs.flatMap(({ stored, shown }) =>
        rowSteps(store, from, to, stored).map((step) => ({ ...step, table: shown })),
      ),
  };
}

/** Some changes of one table, with the positions of the first and of what follows the last. */
export interface Batch {
  readonly table: Table;
  readonly deltas: readonly Delta[];
  readonly start: Position;
  readonly end: Position;
}

/** The most in a batch. One change that is longer goes alone. */
export interface Limits {
  readonly changes: number;
  readonly characters: number;
}

/** A changed row's new values are given twice. */
const lengthOf = ({ old, now }: Delta): number =>
  (old?.text.length ?? 0) + (now?.text.length ?? 0) * (old ? 2 : 1) + (now ?? old)!.source.length;

/** From the end of any batch, the same batches follow again. */
export async function* batchesOf(steps: readonly Step[], start: Position, limits: Limits): AsyncGenerator<Batch> {
  let [deltas, length, table] = [[] as Delta[], 0, steps[0]?.table];
  const [first, skipped] = start;
  for (let at = first; at < steps.length; at++) {
    const step = steps[at]!;
    const found = await step.read();
    for (let offset = at === first ? skipped : 0; offset < found.length; offset++) {
      const own = lengthOf(found[offset]!);
      const isFull = deltas.length >= limits.changes || length + own > limits.characters;
      if (deltas.length > 0 && (isFull || table !== step.table)) {
        yield { table: table!, deltas, start, end: [at, offset] };
        [deltas, length, start] = [[], 0, [at, offset]];
      }
      deltas.push(found[offset]!);
      length += own;
      table = step.table;
    }
  }
  if (deltas.length > 0) yield { table: table!, deltas, start, end: [steps.length, 0] };
}

export function changesOf({ table, deltas }: Pick<Batch, 'table' | 'deltas'>): Change[] {
  return deltas.map(({ old, now }) => {
    const { source, text } = (now ?? old)!;
    const stored = JSON.parse(text) as Fields;
    return {
      change: old && now ? 'changed' : now ? 'added' : 'removed',
      table: table.name,
      page: JSON.parse(source) as string | null,
      row: decodeFields(table.columns, stored),
      ...(old && now && { fields: changedFields(table, JSON.parse(old.text) as Fields, stored) }),
    };
  });
}
