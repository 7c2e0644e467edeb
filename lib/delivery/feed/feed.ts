import { UsageError } from '../../base/errors.ts';
import type { Change, Target } from '../../model/destinations.ts';
import { DocumentRow, isModeTable } from '../../model/document.ts';
import type { Store } from '../../ports/store.ts';
import { changedFields } from '../../results/edition/changes.ts';
import type { Sites } from '../../results/edition/cursors.ts';
import { parseFields } from '../../results/edition/rows.ts';
import { itemTables, readDeclaredTables } from '../../results/tables/catalog.ts';
import { chunkTable } from '../../results/tables/chunks.ts';
import { mergeTables } from '../../results/tables/merge.ts';
import { shortName, type Table, tablesOf } from '../../results/tables/tables.ts';
import { decodeFields } from '../../results/tables/values.ts';
import type { Spider } from '../../spider/spider.ts';
import { chunkSteps } from './chunks.ts';
import { type Delta, rowSteps, type Step, type View } from './difference.ts';

/** What a destination follows of an edition. */
interface Feed {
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

export function changesOf(table: Table, deltas: readonly Delta[]): Change[] {
  return deltas.map(({ old, now }) => {
    const { source, text } = (now ?? old)!;
    const stored = parseFields(text);
    return {
      change: old && now ? 'changed' : now ? 'added' : 'removed',
      table: table.name,
      page: JSON.parse(source) as string | null,
      row: decodeFields(table.columns, stored),
      ...(old && now && { fields: changedFields(table, parseFields(old.text), stored) }),
    };
  });
}
