import { hash } from 'node:crypto';
import { counted, formatCount } from '../../base/counted.ts';
import type { Table } from '../../results/tables/tables.ts';
import { isFilled } from '../../results/tables/values.ts';
import { type CrawlResults, visibleLines } from '../../results/tables/visible-rows.ts';
import { formatTable } from '../output/table.ts';

interface Census {
  /** A short hash of each row, in order. */
  readonly hashes: Float64Array;
  /** By field, the rows in which it is filled. */
  readonly filled: ReadonlyMap<string, number>;
}

/** Rows are compared by the fields that both crawls have, so that a new field does not make every row new. */
async function censusOf(results: CrawlResults, table: Table | undefined, shared: readonly string[]): Promise<Census> {
  const hashes: number[] = [];
  const filled = new Map(table?.columns.map(({ name }) => [name, 0]));
  for await (const lines of table ? visibleLines(results, table) : []) {
    for (const line of lines) {
      const row = JSON.parse(line) as Record<string, unknown>;
      const valueOf = (name: string): unknown => row[name.toLowerCase()] ?? row[name];
      for (const [name, count] of filled) if (isFilled(valueOf(name))) filled.set(name, count + 1);
      hashes.push(parseInt(hash('sha1', JSON.stringify(shared.map(valueOf))).slice(0, 13), 16));
    }
  }
  return { hashes: Float64Array.from(hashes).sort(), filled };
}

function countShared(a: Float64Array, b: Float64Array): number {
  let count = 0;
  for (let [i, j] = [0, 0]; i < a.length && j < b.length;) {
    const [left, right] = [a[i]!, b[j]!];
    if (left === right) count++;
    if (left <= right) i++;
    if (left >= right) j++;
  }
  return count;
}

/** Rounded down, so that only a field that is always filled shows 100%. */
function coverage({ filled, hashes }: Census, field: string): string {
  const count = filled.get(field);
  return count === undefined ? 'absent' : `${Math.floor((1000 * count) / (hashes.length || 1)) / 10}%`;
}

/** How the rows of a reparse differ from those of its original, by table: in number, in content and in fields filled. */
export async function describeDifferences(before: CrawlResults, after: CrawlResults): Promise<string[]> {
  const lines: string[] = [];
  for (const name of new Set([...before.tables, ...after.tables].map((table) => table.name))) {
    const tables = [before, after].map((results) => results.tables.find((table) => table.name === name));
    const [oldFields = [], newFields = []] = tables.map((table) => table?.columns.map((column) => column.name));
    const shared = oldFields.filter((field) => newFields.includes(field));
    const [old, now] = [await censusOf(before, tables[0], shared), await censusOf(after, tables[1], shared)];
    const [was, is, same] = [old.hashes.length, now.hashes.length, countShared(old.hashes, now.hashes)];
    const fields = [...new Set([...oldFields, ...newFields])]
      .filter(
        (field) =>
          coverage(old, field) !== coverage(now, field) ||
          (was === is && old.filled.get(field) !== now.filled.get(field)),
      )
      .map((field) => [field, 'coverage', coverage(old, field), '->', coverage(now, field)]);
    lines.push(
      was === same && is === same
        ? `${name}: the same ${counted(same, 'row')}${fields.length > 0 ? ' in the fields that both have' : ''}.`
        : `${name}: ${formatCount(was)} -> ${counted(is, 'row')}. ${formatCount(same)} the same, ${formatCount(is - same)} new or changed, ${formatCount(was - same)} no longer as they were.`,
    );
    if (fields.length > 0) lines.push(formatTable(fields).replace(/^/gm, '  '));
  }
  return lines;
}
