import { z } from 'zod';
import { describeIssues, UsageError } from '../base/errors.ts';
import { suggest } from '../base/suggest.ts';
import type { AnyItemType } from '../model/item.ts';

/** What a crawl must achieve. A miss marks it as failed, in its finish event and its exit code, and it is not published. */
export interface Checks<Table extends string = string> {
  /** The least number of items, in all or by table. Items that an incremental crawl found unchanged count. */
  readonly minItems?: number | { readonly [T in Table]?: number };
  /** The least share, such as 0.8, of the items that the spider's last crawls usually found, in all or by table. */
  readonly minUsualItems?: number | { readonly [T in Table]?: number };
  /** The most failed requests and invalid items together. 4xx answers do not count. */
  readonly maxErrors?: number;
  /** For a `table.field`, the least share of stored items, from 0 to 1, in which it is not missing or empty. */
  readonly minCoverage?: { readonly [Field in `${Table}.${string}`]?: number };
  /** A crawl is held if a table would lose a larger share of its rows, and ten or all of them. Defaults to a third, and 1 lifts it. */
  readonly maxShrink?: number | { readonly [T in Table]?: number };
  /** It is held if a field that was nearly always filled is empty in a larger share of rows. Defaults to 0.5, and 1 lifts it. */
  readonly maxEmpty?: number | { readonly [Field in `${Table}.${string}`]?: number };
  /** It is held if a larger share of rows has come to share a key with rows that differ. Defaults to 0.5, and 1 lifts it. */
  readonly maxSharedKeys?: number | { readonly [T in Table]?: number };
}

const count = z.int().min(0);
const share = z.number().min(0).max(1, 'expected a share from 0 to 1');
const shares = z.union([share, z.record(z.string(), share)]).optional();
const checksSchema = z.strictObject({
  minItems: z.union([count, z.record(z.string(), count)]).optional(),
  minUsualItems: shares,
  maxShrink: shares,
  maxEmpty: shares,
  maxSharedKeys: shares,
  maxErrors: count.optional(),
  minCoverage: z.record(z.string(), share).optional(),
});

/** A misspelt check would pass, or fail, only after a whole crawl, so it is refused when the spider is defined. */
export function assertChecks(spider: { name: string; items: readonly AnyItemType[]; checks?: unknown }): void {
  if (spider.checks === undefined) return;
  const { data, error } = checksSchema.safeParse(spider.checks);
  if (error) throw new UsageError(`Spider ${spider.name} has bad checks: ${describeIssues(error.issues)}.`);
  const assertKnown = (kind: string, given: object | number | undefined, known: readonly string[]): void => {
    const name = Object.keys(given ?? {}).find((name) => !known.includes(name));
    if (name === undefined) return;
    const hint = suggest(name, known) || ` There are: ${known.join(', ')}.`;
    throw new UsageError(`The checks of spider ${spider.name} name the unknown ${kind} "${name}".${hint}`);
  };
  const tables = spider.items.map(({ table }) => table);
  const fields = spider.items.flatMap(({ table, schema }) => Object.keys(schema.shape).map((f) => `${table}.${f}`));
  for (const check of [data.minItems, data.minUsualItems, data.maxShrink, data.maxSharedKeys])
    assertKnown('table', check, tables);
  for (const check of [data.minCoverage, data.maxEmpty]) assertKnown('field', check, fields);
}
