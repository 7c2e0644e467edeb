import { dayOf } from '../files/names.ts';
import { type Column, PARTITION_COLUMN, sqlName } from '../tables/columns.ts';
import { smokeTable } from '../tables/smoke.ts';
import type { Table } from '../tables/tables.ts';
import { quoteName, sqlType } from './dialects.ts';
import { namedQueries, type NamedQuery } from './named-queries.ts';
import { type Source, sourcesOf, storedViews, type View, viewsOf } from './relations.ts';

/** The parameter of a table of JSON Lines that holds its `Table`, for the command line. */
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
  Owner?: string;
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
  };
}

export interface CatalogPlace {
  readonly database: string;
  /** The root of the store, ending with a slash: `s3://bucket/prefix/`. */
  readonly location: string;
}

function glueColumns(columns: readonly Column[]): GlueColumn[] {
  return columns.map((column) => ({ Name: sqlName(column), Type: sqlType(column.type, 'hive') }));
}

const JSON_FORMAT = {
  InputFormat: 'org.apache.hadoop.mapred.TextInputFormat',
  OutputFormat: 'org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat',
  // AWS warns that the usual reader, OpenX, can return wrong rows.
  SerdeInfo: { SerializationLibrary: 'org.apache.hive.hcatalog.data.JsonSerDe' },
};
const PARQUET_FORMAT = {
  InputFormat: 'org.apache.hadoop.hive.ql.io.parquet.MapredParquetInputFormat',
  OutputFormat: 'org.apache.hadoop.hive.ql.io.parquet.MapredParquetOutputFormat',
  SerdeInfo: { SerializationLibrary: 'org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe' },
};

function dayProjection(folder: string): Record<string, string> {
  const day = PARTITION_COLUMN.name;
  return {
    'projection.enabled': 'true',
    [`projection.${day}.type`]: 'date',
    [`projection.${day}.format`]: 'yyyy-MM-dd',
    [`projection.${day}.range`]: `${firstDay()},NOW`,
    [`projection.${day}.interval`]: '1',
    [`projection.${day}.interval.unit`]: 'DAYS',
    'storage.location.template': `${folder}${day}=\${${day}}/`,
  };
}

function sourceTable(
  { name, description, prefix, form, columns, isByDay, table }: Source,
  place: CatalogPlace,
): TableInput {
  const folder = place.location + prefix;
  return {
    Name: name,
    Description: description,
    TableType: 'EXTERNAL_TABLE',
    Parameters: {
      EXTERNAL: 'TRUE',
      classification: form === 'parquet' ? 'parquet' : 'json',
      ...(isByDay && dayProjection(folder)),
      ...(form === 'lines' && table && { [DEFINITION_PARAMETER]: JSON.stringify(table) }),
    },
    PartitionKeys: glueColumns(isByDay ? [PARTITION_COLUMN] : []),
    StorageDescriptor: {
      Columns: glueColumns(columns),
      Location: folder,
      ...(form === 'parquet' ? PARQUET_FORMAT : JSON_FORMAT),
      NumberOfBuckets: 0,
    },
  };
}

function viewTable(view: View, { database }: CatalogPlace): TableInput {
  const { columns } = view;
  // Just the four keys that are known to work in Athena. Its CREATE VIEW has no SECURITY INVOKER, so `runAsInvoker` is left out.
  // A row's fields are quoted, which Athena's parser of types takes, and needs for one named `order`.
  const definition = {
    originalSql: view.sql('trino'),
    catalog: 'awsdatacatalog',
    schema: database,
    columns: columns.map((column) => ({ name: sqlName(column), type: sqlType(column.type, 'trino') })),
  };
  return {
    Name: view.name,
    // Trino takes such a view to run as its owner, and so needs one.
    Owner: 'dragline',
    // No description: Trino takes that for the comment below, by which it knows a view.
    TableType: 'VIRTUAL_VIEW',
    Parameters: { presto_view: 'true', comment: 'Presto View' },
    PartitionKeys: [],
    ViewOriginalText: `/* Presto View: ${btoa(JSON.stringify(definition))} */`,
    ViewExpandedText: '/* Presto View */',
    StorageDescriptor: { Columns: glueColumns(columns), SerdeInfo: {}, NumberOfBuckets: 0 },
  };
}

/** The tables over the files, and the views that users query. */
export function glueTables(tables: readonly Table[], place: CatalogPlace): TableInput[] {
  const smoke = storedViews(smokeTable())[0]!;
  // Without its definition, the command line does not take it for one of the user's.
  const views = [
    ...viewsOf(tables),
    { ...smoke, sources: smoke.sources.map((each) => ({ ...each, table: undefined })) },
  ];
  return [...sourcesOf(views).map((each) => sourceTable(each, place)), ...views.map((each) => viewTable(each, place))];
}

export type SavedQuery = Pick<NamedQuery, 'name' | 'description' | 'sql'>;

/** The workgroup's saved queries. AWS does not specify how a view is held in Glue, so each table's own is among them. */
export function savedQueries(tables: readonly Table[]): SavedQuery[] {
  const views = viewsOf(tables).filter((view) => tables.some(({ name }) => name === view.name));
  return [
    ...namedQueries(tables).map(({ name, description, sql }) => ({ name, description, sql })),
    ...views.map((view) => ({
      name: `${view.name}_create_view`,
      description: `Makes the view ${view.name} again, should Athena call it stale.`,
      sql: `CREATE OR REPLACE VIEW ${quoteName(view.name)} AS\n${view.sql('trino')}`,
    })),
  ];
}
