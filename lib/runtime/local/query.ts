import {
  type DuckDBConnection,
  DuckDBDecimalValue,
  DuckDBMapValue,
  type DuckDBResult,
  DuckDBTimestampTZValue,
  DuckDBTimestampValue,
  type DuckDBValueConverter,
  JsonDuckDBValueConverter,
} from '@duckdb/node-api';
import { toError, UsageError } from '../../base/errors.ts';
import { confine } from '../../results/sql/confine.ts';
import { openDatabase } from '../../results/sql/duckdb.ts';
import { floatValue, integerValue, jsonValue, type QueryResult, type Value } from '../../results/sql/query-result.ts';
import { timestampText } from '../../results/tables/values.ts';
import { createViews, type ResultsFolder } from './views.ts';

/** Athena's arithmetic and clock, and those of its everyday functions that DuckDB lacks or names otherwise. */
const LIKE_ATHENA = `
  SET integer_division = true;
  SET TimeZone = 'UTC';
  CREATE MACRO element_at(list, position) AS list[position];
  CREATE MACRO array_join(list, separator) AS array_to_string(list, separator);
  CREATE MACRO regexp_like(text, pattern) AS regexp_matches(text, pattern);
  CREATE MACRO approx_distinct(x) AS approx_count_distinct(x);
  CREATE MACRO json_parse(text) AS json(text);
  CREATE MACRO json_extract_scalar(text, path) AS
    CASE WHEN json_type(text, path) NOT IN ('OBJECT', 'ARRAY') THEN json_extract_string(text, path) END;
  CREATE MACRO url_extract_host(url) AS regexp_extract(url, '^[^/?#]*//(?:[^/?#]*@)?(\\[[^]]*\\]|[^:/?#]*)', 1);
  CREATE MACRO url_extract_path(url) AS url_decode(regexp_extract(url, '^(?:[^/?#]*//[^/?#]*)?([^?#]*)', 1));`;

interface SelectItem {
  readonly class: string;
  readonly alias: string;
  readonly column_names?: readonly string[];
}

interface QueryNode {
  readonly select_list?: readonly SelectItem[];
  /** The arms of a UNION, of which the first names the columns. */
  readonly children?: readonly QueryNode[];
}

async function selectList(connection: DuckDBConnection, sql: string): Promise<readonly SelectItem[]> {
  const [[tree] = []] = (await connection.runAndReadAll('SELECT json_serialize_sql(?::varchar)', [sql])).getRows();
  let node = (JSON.parse(tree as string) as { statements?: { node: QueryNode }[] }).statements?.at(-1)?.node;
  while (node?.children) node = node.children[0];
  return node?.select_list ?? [];
}

/** Athena names a column as the query spells it, and an unnamed expression `_col` and its position. */
function athenaNames(items: readonly SelectItem[], given: readonly string[]): string[] {
  const stars = items.map((item) => item.class === 'STAR');
  if (!stars.includes(true) && items.length !== given.length) return [...given];
  return given.map((name, at) => {
    const fromEnd = items.length - (given.length - at);
    const isBeforeStars = !stars.includes(true) || at < stars.indexOf(true);
    const item = isBeforeStars ? items[at] : fromEnd > stars.lastIndexOf(true) ? items[fromEnd] : undefined;
    return item ? item.alias || (item.column_names?.at(-1) ?? `_col${at}`) : name;
  });
}

const toValue: DuckDBValueConverter<Value> = (value, type) => {
  if (typeof value === 'string') return type.alias === 'JSON' ? jsonValue(value) : value;
  if (typeof value === 'bigint') return integerValue(value);
  if (typeof value === 'number') return floatValue(value);
  if (value instanceof DuckDBDecimalValue) return Number(String(value));
  if ((value instanceof DuckDBTimestampValue || value instanceof DuckDBTimestampTZValue) && value.isFinite) {
    const text = timestampText(new Date(Number(value.micros / 1000n)));
    return value instanceof DuckDBTimestampTZValue ? `${text} UTC` : text;
  }
  if (value instanceof DuckDBMapValue && 'valueType' in type) {
    return Object.fromEntries(value.entries.map((e) => [String(e.key), toValue(e.value, type.valueType, toValue)]));
  }
  return (JsonDuckDBValueConverter as unknown as DuckDBValueConverter<Value>)(value, type, toValue);
};

/** DuckDB's message says what is wrong with the query, and where. */
const refusal = (error: unknown): UsageError => new UsageError(toError(error).message, { cause: error });

async function* pagesOf(result: DuckDBResult, close: () => void): AsyncGenerator<Value[][]> {
  try {
    // Only the result's own types tell JSON from text.
    const types = result.columnTypes();
    for await (const rows of result.yieldRows())
      yield rows.map((row) => row.map((v, at) => toValue(v, types[at]!, toValue)));
  } catch (error) {
    throw refusal(error);
  } finally {
    close();
  }
}

/** Runs SQL over a state folder's results, under the names and with the values that Athena has. */
export async function queryLocally(results: ResultsFolder, sql: string, isConfined = false): Promise<QueryResult> {
  const { connection, close } = await openDatabase();
  try {
    await connection.run(LIKE_ATHENA);
    const paths = await createViews(connection, results, sql);
    if (isConfined) await confine(connection, paths, sql);
    const items = await selectList(connection, sql);
    const result = await connection.stream(sql).catch((error: unknown) => Promise.reject(refusal(error)));
    return {
      columns: athenaNames(items, result.columnNames()),
      types: result.columnTypes().map((type) => type.alias ?? String(type)),
      pages: pagesOf(result, close),
    };
  } catch (error) {
    close();
    throw error;
  }
}
