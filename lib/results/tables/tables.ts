import { z } from 'zod';
import { UsageError } from '../../base/errors.ts';
import { isModeTable, MODE_TYPES } from '../../model/document.ts';
import { type AnyItemType, defineItem } from '../../model/item.ts';
import { type Column, columnsOf, type ColumnType, sqlName } from './columns.ts';

/** A row a request, whatever became of it. */
export const RequestRow = defineItem('requests', {
  url: z.string().optional(),
  method: z.string().optional(),
  referrer: z.string().optional(),
  depth: z.int().optional(),
  status: z.int().optional(),
  outcome: z.enum(['done', 'failed', 'skipped']),
  reason: z.string().optional(),
  error: z.string().optional(),
  location: z.string().optional(),
  attempts: z.int(),
  bytes: z.int().optional(),
  duration_ms: z.int().optional(),
  items: z.int(),
  warc_filename: z.string().optional(),
  warc_record_offset: z.int().optional(),
  warc_record_length: z.int().optional(),
  links: z.array(z.string()).optional(),
});

/** A row for each file that a crawl has stored, or has found unchanged. Users know it as `files`: see `aliasesOf`. */
export const FileRow = defineItem('dragline_files', {
  url: z.string(),
  path: z.string(),
  sha256: z.string(),
  bytes: z.int(),
  content_type: z.string().optional(),
  filename: z.string().optional(),
  width: z.int().optional(),
  height: z.int().optional(),
});

/** Items that failed validation or made a pipeline throw. */
export const InvalidItem = defineItem('invalid_items', {
  item: z.string(),
  url: z.string().optional(),
  reason: z.string(),
  data: z.string(),
});

/** Messages on the seeds queue, or lines of them, that could not be used. */
export const InvalidSeed = defineItem('invalid_seeds', { body: z.string(), reason: z.string() });

/** The tables that every project has besides its spiders' own. */
export const systemTables: readonly AnyItemType[] = [RequestRow, InvalidItem, InvalidSeed, FileRow, ...MODE_TYPES];

/** A table's definition, as plain JSON. */
export interface Table {
  readonly name: string;
  readonly columns: readonly Column[];
  /** The spiders that write to it. None for a system table. */
  readonly spiders: readonly string[];
}

/**
 * The short names of built-in tables that came after the first release, as `files` is that of `dragline_files`. A project
 * may have a table of such a name, which then keeps it. The rows are stored under the long name, so the two never mix.
 */
export function aliasesOf(tables: readonly Table[]): { name: string; table: Table }[] {
  return tables
    .filter(({ name, spiders }) => name.startsWith('dragline_') && spiders.length === 0)
    .map((table) => ({ name: table.name.slice('dragline_'.length), table }))
    .filter((alias) => !tables.some(({ name }) => name === alias.name));
}

/** The tables that have current rows and changes, each with the name that those views start with. */
export function trackedTables(tables: readonly Table[]): { name: string; table: Table }[] {
  const items = tables.filter(({ spiders }) => spiders.length > 0).map((table) => ({ name: table.name, table }));
  // A mode's rows are stored by the spiders that store the built-in spider's pages.
  const spiders = tables.find(({ name }) => name === 'pages')?.spiders;
  if (!spiders) return items;
  const modes = tables.filter(({ name }) => isModeTable(name));
  return [...items, ...modes.map((table) => ({ name: shortName(table, tables), table: { ...table, spiders } }))];
}

/** The name by which users know a table. */
export function shortName({ name }: Table, tables: readonly Table[]): string {
  return aliasesOf(tables).find(({ table }) => table.name === name)?.name ?? name;
}

/** The view of every stored line, repeats included. */
export function rawName(table: string): string {
  return `${table}_raw`;
}

export function describeType(type: ColumnType): string {
  if (type.kind === 'array') return `${describeType(type.element)}[]`;
  if (type.kind !== 'object') return type.kind;
  return `{ ${type.fields.map((field) => `${field.name}: ${describeType(field.type)}`).join(', ')} }`;
}

/** The first way in which two declarations of one table differ, order and optionality aside. */
export function disagreement(a: Table, b: Table): string | undefined {
  for (const column of [...a.columns, ...b.columns]) {
    const [inA, inB] = [a, b].map(({ columns }) => {
      const match = columns.find((other) => sqlName(other) === sqlName(column));
      return match ? describeType(match.type) : 'missing';
    });
    if (inA === inB) continue;
    return (
      `The table ${a.name} is declared twice with different columns: ${column.name} is ${inA} in spider ` +
      `${a.spiders[0]} and ${inB} in spider ${b.spiders[0]}. Share one item type, or give one another name.`
    );
  }
  return undefined;
}

/** The spiders' tables, then the system's. Throws a `UsageError` that names whatever Athena could not hold. */
export function tablesOf(spiders: readonly { name: string; items: readonly AnyItemType[] }[]): Table[] {
  const system = systemTables.map((type): Table => ({ name: type.table, columns: columnsOf(type), spiders: [] }));
  const tables = new Map<string, Table>();
  for (const spider of spiders) {
    for (const type of spider.items) {
      const table = { name: type.table, columns: columnsOf(type), spiders: [spider.name] };
      if (system.some(({ name }) => name === table.name)) {
        throw new UsageError(`Spider ${spider.name} cannot name an item ${table.name}: every project has that table.`);
      }
      const first = tables.get(table.name) ?? table;
      const problem = disagreement(first, table);
      if (problem) throw new UsageError(problem);
      tables.set(table.name, { ...first, spiders: [...new Set([...first.spiders, spider.name])] });
    }
  }
  const all = [...tables.values(), ...system];
  const shadowed = all.find(({ name }) => tables.has(rawName(name)));
  if (shadowed) {
    throw new UsageError(
      `An item cannot be named ${rawName(shadowed.name)}: that table holds the stored rows of ${shadowed.name}.`,
    );
  }
  return all;
}
