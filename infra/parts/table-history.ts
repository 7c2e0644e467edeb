import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { z } from 'zod';
import { UsageError } from '../../lib/base/errors.ts';
import { clashOf, mergeTables } from '../../lib/results/tables/merge.ts';
import type { Table } from '../../lib/results/tables/tables.ts';

// A synthesis cannot read the bucket, so what it has declared is kept in a file of the project, as CDK keeps its context.

const DEFAULT_FILE = 'dragline.tables.json';

/** By crawler and table. */
type History = Record<string, Record<string, Omit<Table, 'name'>>>;

const columns = z.array(z.looseObject({ name: z.string(), type: z.looseObject({ kind: z.string() }) }));
const historySchema = z.record(z.string(), z.record(z.string(), z.object({ columns, spiders: z.array(z.string()) })));

function read(file: string): History {
  if (!existsSync(file)) return {};
  try {
    return historySchema.parse(JSON.parse(new TextDecoder().decode(readFileSync(file)))) as History;
  } catch (cause) {
    throw new UsageError(
      `${file} is damaged, as by a merge. Restore it: it keeps the columns of earlier rows in Athena.`,
      { cause },
    );
  }
}

/** The tables with every column, and every table, that the crawler has had. Throws a `UsageError` if one cannot hold them. */
export function withEarlierTables(crawler: string, tables: readonly Table[], given: string | undefined): Table[] {
  const file = given ?? DEFAULT_FILE;
  const history = read(file);
  const earlier = Object.entries(Object.hasOwn(history, crawler) ? history[crawler]! : {}).map(([name, rest]) => ({
    name,
    ...rest,
  }));
  const [items, system] = [
    tables.filter(({ spiders }) => spiders.length > 0),
    tables.filter(({ spiders }) => spiders.length === 0),
  ];
  for (const old of earlier) {
    const table = items.find(({ name }) => name === old.name);
    const clash = table && clashOf(table, old);
    if (!clash) continue;
    throw new UsageError(
      `${clash} No column can hold both. Give the field or the item a new name. Or give up the earlier rows: delete results/${old.name}/ ` +
        `and results/${old.name}.*/ in the bucket, and remove ${old.name} from ${file}.`,
    );
  }
  const merged = mergeTables([...items, ...earlier]);
  const sorted = merged.toSorted((a, b) => (a.name < b.name ? -1 : 1));
  const next = { ...history, [crawler]: Object.fromEntries(sorted.map(({ name, ...rest }) => [name, rest])) };
  // Only the CDK's command line sets the variable, so a test that synthesizes the stack leaves the file alone.
  if ((given !== undefined || process.env.CDK_OUTDIR) && JSON.stringify(next) !== JSON.stringify(history))
    writeFileSync(file, `${JSON.stringify(next, null, 2)}\n`);
  return [...merged, ...system];
}
