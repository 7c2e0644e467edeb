import type { Json } from '../../base/json.ts';
import { type Column, ownColumn, type ScalarKind } from '../tables/columns.ts';
import type { CrawlResults } from '../tables/visible-rows.ts';

/** A value of a query's result. Only an integer past 2^53 is a BigInt. Dates and times are text, as Athena spells them. */
export type Value = Json | bigint | readonly Value[] | { readonly [key: string]: Value };

/** What DuckDB and Athena both give. Read `pages` once, to the end or to a `break`. */
export interface QueryResult {
  readonly columns: readonly string[];
  /** Each column's type, as the engine names it. */
  readonly types: readonly string[];
  readonly pages: AsyncIterable<Value[][]>;
  /** What Athena bills for. */
  readonly bytesScanned?: number;
}

const KINDS: readonly (readonly [RegExp, ScalarKind])[] = [
  [/^(?:varchar|char|string)(?:\(\d+\))?$/i, 'string'],
  [/^u?(?:(?:tiny|small|big)int|integer)$/i, 'bigint'],
  [/^(?:double|float|real|decimal(?:\([\d, ]+\))?|u?hugeint)$/i, 'float'],
  [/^boolean$/i, 'boolean'],
  [/^date$/i, 'date'],
  [/^timestamp(?:\(\d\))?(?: with time zone)?$/i, 'timestamp'],
];

/** A join can give two columns one name, which an object cannot hold. */
export const distinctNames = (columns: readonly string[]): string[] =>
  columns.map((name, at) => (columns.indexOf(name) < at ? `${name}_${at}` : name));

/** A result as a table to export. */
export function asTable({ columns: given, types, pages }: QueryResult): Pick<CrawlResults, 'tables' | 'rows'> {
  const columns = distinctNames(given).map((name, at) =>
    ownColumn(name, KINDS.find(([type]) => type.test(types[at]!))?.[1] ?? 'json'),
  );
  const toField = ({ name, type }: Column, value: Value | undefined): [string, unknown] => [
    name,
    type.kind === 'timestamp' && typeof value === 'string' ? value.replace(/^(\S+) (\S+)(?: UTC)?$/, '$1T$2Z') : value,
  ];
  let isRead = false;
  return {
    tables: [{ name: 'query', columns, spiders: [] }],
    async *rows() {
      if (isRead) throw new Error('The file was changed while it was being written. Run the query again.');
      isRead = true;
      for await (const rows of pages)
        yield rows.map((row) => Object.fromEntries(columns.map((column, at) => toField(column, row[at]))));
    },
  };
}

export function integerValue(integer: bigint): number | bigint {
  return Number.isSafeInteger(Number(integer)) ? Number(integer) : integer;
}

/** JSON has no NaN or Infinity, so they are given by name. */
export function floatValue(float: number): number | string {
  return Number.isFinite(float) ? float : String(float);
}

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const DIGITS = '\0digits';

/** Parses JSON without rounding its integers, which `JSON.parse` cannot do in Node 20. */
export function jsonValue(text: string): Value {
  if (!/\d{16}/.test(text)) return JSON.parse(text) as Value;
  const marked = text.replace(STRING_OR_NUMBER, (token) =>
    /^-?\d{16,}$/.test(token) ? JSON.stringify({ [DIGITS]: token }) : token,
  );
  return JSON.parse(marked, (_key, value: Record<string, string> | null) =>
    value?.[DIGITS] === undefined ? value : integerValue(BigInt(value[DIGITS])),
  ) as Value;
}
