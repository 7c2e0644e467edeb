import { type Column, sqlName } from './columns.ts';
import { type NamedQuery, namedQueries } from './named-queries.ts';
import { PARTITION_COLUMN, quoteName, sqlType, storedColumns, viewColumns, viewSql } from './sql.ts';
import { dayOf, tablePrefix } from './stored-rows.ts';
import { rawName, type Table } from './tables.ts';

/** The parameter of a raw table that holds its `Table`, for the command line. */
export const DEFINITION_PARAMETER = 'dragline.definition';

const DAY_MS = 86_400_000;

/**
 * Athena lists every projected day for a query that does not filter on it, so the range starts as late as it can.
 * It must never move: rows before it would vanish without an error.
 */
const FIRST_DAY = Date.UTC(2026, 11, 1);

/** A clock that is behind widens the range, which does no harm, rather than leave it empty. */
function firstDay(): string {
  return dayOf(Math.min(FIRST_DAY, Date.now() - DAY_MS));
}

interface GlueColumn {
  Name: string;
  Type: string;
}

/** Glue's `TableInput`, as both the API and CloudFormation spell it. */
export interface TableInput {
  Name: string;
  Description?: string;
  TableType: 'EXTERNAL_TABLE' | 'VIRTUAL_VIEW';
  Parameters: Record<string, string>;
  PartitionKeys: GlueColumn[];
  ViewOriginalText?: string;
  ViewExpandedText?: string;
  StorageDescriptor: {
    Columns: GlueColumn[];
    NumberOfBuckets: number;
    SerdeInfo: { SerializationLibrary?: string };
    Location?: string;
    InputFormat?: string;
    OutputFormat?: string;
    Compressed?: boolean;
  };
}

export interface CatalogPlace {
  readonly database: string;
  /** The root of the store, ending with a slash: `s3://bucket/prefix/`. */
  readonly location: string;
}

function glueColumns(columns: readonly Column[], stored: boolean): GlueColumn[] {
  return columns.map((column) => ({ Name: sqlName(column), Type: sqlType(column.type, 'hive', stored) }));
}

function rawTable(table: Table, { location }: CatalogPlace): TableInput {
  const folder = location + tablePrefix(table.name);
  const day = PARTITION_COLUMN.name;
  return {
    Name: rawName(table.name),
    Description: `Every stored line of ${table.name}, repeats included. Query the view ${table.name} instead.`,
    TableType: 'EXTERNAL_TABLE',
    Parameters: {
      EXTERNAL: 'TRUE',
      classification: 'json',
      'projection.enabled': 'true',
      [`projection.${day}.type`]: 'date',
      [`projection.${day}.format`]: 'yyyy-MM-dd',
      [`projection.${day}.range`]: `${firstDay()},NOW`,
      [`projection.${day}.interval`]: '1',
      [`projection.${day}.interval.unit`]: 'DAYS',
      'storage.location.template': `${folder}${day}=\${${day}}/`,
      [DEFINITION_PARAMETER]: JSON.stringify(table),
    },
    PartitionKeys: glueColumns([PARTITION_COLUMN], true),
    StorageDescriptor: {
      Columns: glueColumns(storedColumns(table), true),
      Location: folder,
      InputFormat: 'org.apache.hadoop.mapred.TextInputFormat',
      OutputFormat: 'org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat',
      // AWS warns that the usual reader, OpenX, can return wrong rows.
      SerdeInfo: { SerializationLibrary: 'org.apache.hive.hcatalog.data.JsonSerDe' },
      Compressed: true,
      NumberOfBuckets: 0,
    },
  };
}

function view(table: Table, { database }: CatalogPlace): TableInput {
  const columns = viewColumns(table);
  const definition = {
    originalSql: viewSql(table, 'trino'),
    catalog: 'awsdatacatalog',
    schema: database,
    columns: columns.map((column) => ({ name: sqlName(column), type: sqlType(column.type, 'trino') })),
    runAsInvoker: true,
  };
  return {
    Name: table.name,
    // No description: Trino takes that for the comment below, by which it knows a view.
    TableType: 'VIRTUAL_VIEW',
    Parameters: { presto_view: 'true', comment: 'Presto View' },
    PartitionKeys: [],
    ViewOriginalText: `/* Presto View: ${btoa(JSON.stringify(definition))} */`,
    ViewExpandedText: '/* Presto View */',
    StorageDescriptor: { Columns: glueColumns(columns, false), SerdeInfo: {}, NumberOfBuckets: 0 },
  };
}

/** For each table, the raw table over its files and the view that users query. */
export function glueTables(tables: readonly Table[], place: CatalogPlace): TableInput[] {
  return tables.flatMap((table) => [rawTable(table, place), view(table, place)]);
}

/** The workgroup's saved queries. AWS does not specify how a view is held in Glue, so each view's SQL is among them. */
export function savedQueries(tables: readonly Table[]): NamedQuery[] {
  const views = tables.map((table) => ({
    name: `${table.name}_create_view`,
    description: `Makes the view ${table.name} again, should Athena call it stale.`,
    sql: `CREATE OR REPLACE VIEW ${quoteName(table.name)} AS\n${viewSql(table, 'trino')}`,
  }));
  return [...namedQueries(tables), ...views];
}
