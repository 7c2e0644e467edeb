import { type Form, tablePrefix } from '../files/names.ts';
import { LATEST_PREFIX, PUBLISHED_PREFIX } from '../files/latest.ts';
import {
  type Column,
  type ColumnType,
  COPY_COLUMN,
  fileType,
  freeName,
  mapScalars,
  ownColumn,
  PARTITION_COLUMN,
  SHOWN_COLUMNS,
  storedColumns,
} from '../tables/columns.ts';
import { CRAWL_COLUMNS, CRAWLS_PREFIX } from '../tables/crawls.ts';
import { aliasesOf, rawName, type Table, trackedTables } from '../tables/tables.ts';
import { quotedColumn, quoteName, sqlType } from './dialects.ts';

// What SQL can name, said once for Glue and for DuckDB.

/** A table over the files of one folder. Its columns have the few types that files hold, so no edit of an item changes them. */
export interface Source {
  readonly name: string;
  readonly description: string;
  readonly prefix: string;
  readonly form: Form | 'latest' | 'crawl';
  readonly columns: readonly Column[];
  /** Whether its files are in a folder for each day. */
  readonly isByDay: boolean;
  readonly table?: Table;
}

export interface View {
  readonly name: string;
  readonly columns: readonly Column[];
  readonly sources: readonly Source[];
  sql(dialect: 'trino' | 'duckdb'): string;
}

/** For each spider, a row of its last finished crawl, and one with only a `version` for each file of its current rows. */
export const LATEST: Source = {
  name: 'dragline_latest',
  description: "Each spider's last finished crawl.",
  prefix: LATEST_PREFIX,
  form: 'latest',
  columns: ['spider', 'crawl_id', 'crawl_day', 'started_at', 'version', 'published_id', 'published_day'].map((name) =>
    ownColumn(name),
  ),
  isByDay: false,
};

const PUBLISHED: Source = {
  name: 'dragline_published',
  description: 'The crawls whose changes count.',
  prefix: PUBLISHED_PREFIX,
  form: 'crawl',
  columns: [ownColumn('crawl_id')],
  isByDay: true,
};

const CRAWLS: Source = {
  name: 'dragline_crawls',
  description: 'Files behind the view crawls. Query that instead.',
  prefix: CRAWLS_PREFIX,
  form: 'crawl',
  columns: CRAWL_COLUMNS.map(({ name, type }) => ({ name, type: fileType(type) })),
  isByDay: true,
};

function source(table: Table, form: Form, view: string, more: readonly Column[] = []): Source {
  return {
    name: `dragline_${form}_${table.name}`,
    description: `Files behind the view ${view}. Query that instead.`,
    prefix: tablePrefix(table.name, form),
    form,
    columns: [...storedColumns(table.columns), ...more].map(({ name, type }) => ({ name, type: fileType(type) })),
    isByDay: form !== 'current',
    table,
  };
}

/** Each column is cast, as Athena calls a view stale if it gives any other type than the one declared. */
function view(
  name: string,
  columns: readonly (Column & { from?: string })[],
  sources: readonly Source[],
  rest: string,
): View {
  const cast = (column: (typeof columns)[number], dialect: 'trino' | 'duckdb'): string =>
    `  CAST(${column.from ?? quotedColumn(column)} AS ${sqlType(column.type, dialect)}) AS ${quotedColumn(column)}`;
  return {
    name,
    columns,
    sources,
    sql: (dialect) => `SELECT\n${columns.map((c) => cast(c, dialect)).join(',\n')}\n${rest}`,
  };
}

export function viewColumns({ columns }: Table): Column[] {
  return [...columns, ...SHOWN_COLUMNS, PARTITION_COLUMN];
}

const bigintAsText = (type: ColumnType): ColumnType =>
  mapScalars(type, (kind) => (kind === 'bigint' ? 'string' : kind));

/**
 * A line is in its JSON file, in Parquet, or for a while in both, and these views take one copy. The table's own also
 * keeps only each request's lowest write. A filter passes through a window only if its column is in PARTITION BY.
 */
export function storedViews(table: Table): View[] {
  const [lines, parquet] = [source(table, 'lines', table.name), source(table, 'parquet', table.name, [COPY_COLUMN])];
  const stored = [...storedColumns(table.columns), PARTITION_COLUMN];
  const names = stored.map(quotedColumn).join(', ');
  const lowestOf = (among: string): string => `FROM (
  SELECT *, min("one write") OVER (PARTITION BY crawl_day, crawl_id, ${among}) AS "lowest write"
  FROM (
    SELECT ${names}, write_id || ' ' || ${COPY_COLUMN.name} AS "one write" FROM ${quoteName(parquet.name)}
    UNION ALL
    SELECT ${names}, write_id || ' ~' FROM ${quoteName(lines.name)}
  )
)
WHERE "one write" = "lowest write"`;
  const raw = stored.map(({ name, type }) => ({ name, type: bigintAsText(type) }));
  return [
    view(table.name, viewColumns(table), [lines, parquet], lowestOf('request_id')),
    view(rawName(table.name), raw, [lines, parquet], lowestOf('request_id, write_id')),
  ];
}

function currentView(table: Table, stem: string): View {
  const name = `${stem}_current`;
  const more = [PARTITION_COLUMN, ownColumn('dragline_version'), ownColumn('dragline_shown', 'boolean')];
  const files = source(table, 'current', name, more);
  const rest = `FROM ${quoteName(files.name)}
JOIN (SELECT spider AS dragline_spider, version AS dragline_version FROM ${LATEST.name}) AS live USING (dragline_version)
WHERE dragline_shown`;
  const spider = { ...ownColumn(freeName('spider', table.columns)), from: 'dragline_spider' };
  return view(name, [...viewColumns(table), spider], [files, LATEST], rest);
}

/** Its columns are `row_change`, the item's, `is_update`, and the four of every table. */
export function changesView(table: Table, stem: string): View {
  const name = `${stem}_changes`;
  const [change, isUpdate] = [ownColumn('dragline_change'), ownColumn('dragline_update', 'boolean')];
  const files = source(table, 'changes', name, [change, isUpdate, ownColumn('dragline_shown', 'boolean')]);
  // A table's first changes are a copy of its current rows, whose lines have neither of the two.
  const shown = (column: Column, as: string, otherwise: string) => ({
    ...column,
    name: freeName(as, table.columns),
    from: `coalesce(${column.name}, ${otherwise})`,
  });
  const columns = [
    shown(change, 'row_change', "'added'"),
    ...table.columns,
    shown(isUpdate, 'is_update', 'false'),
    ...SHOWN_COLUMNS,
    PARTITION_COLUMN,
  ];
  const rest = `FROM ${quoteName(files.name)}
JOIN (
  SELECT crawl_day, crawl_id FROM ${PUBLISHED.name} UNION SELECT published_day, published_id FROM ${LATEST.name}
) AS published USING (crawl_day, crawl_id)
WHERE coalesce(dragline_shown, true)`;
  return view(name, columns, [files, PUBLISHED, LATEST], rest);
}

/** The views of these tables. An item that is named like another's view, as `books_current` may be, keeps its name. */
export function viewsOf(tables: readonly Table[]): View[] {
  const taken = new Set(tables.map(({ name }) => name));
  const aliases = aliasesOf(tables).map(({ name, table }) => ({ ...storedViews(table)[0]!, name }));
  const tracked = trackedTables(tables).flatMap(({ name, table }) => [
    currentView(table, name),
    changesView(table, name),
  ]);
  const crawls = view('crawls', [...CRAWL_COLUMNS, PARTITION_COLUMN], [CRAWLS], `FROM ${CRAWLS.name}`);
  return [...tables.flatMap(storedViews), ...[...tracked, crawls].filter(({ name }) => !taken.has(name)), ...aliases];
}

/** What these views read, each once. */
export function sourcesOf(views: readonly View[]): Source[] {
  return [...new Map(views.flatMap(({ sources }) => sources).map((each) => [each.name, each])).values()];
}
