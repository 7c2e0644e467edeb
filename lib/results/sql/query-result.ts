import type { Json } from '../../base/json.ts';

/** A value of a query's result. Only an integer past 2^53 is a BigInt. Dates and times are text, as Athena spells them. */
export type Value = Json | bigint | readonly Value[] | { readonly [key: string]: Value };

/** What DuckDB and Athena both give. Read `pages` once, to the end or to a `break`. */
export interface QueryResult {
  readonly columns: readonly string[];
  readonly pages: AsyncIterable<Value[][]>;
  /** What Athena bills for. */
  readonly bytesScanned?: number;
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
