import { MODE_TYPES } from '../model/document.ts';
import { describeIssues, toError } from '../base/errors.ts';
import { checkExactlyAsync } from '../model/exact-json.ts';
import type { Item } from '../model/item.ts';
import { columnsOf } from '../results/tables/columns.ts';
import { encodeFields } from '../results/tables/values.ts';
import type { Spider } from '../spider/spider.ts';

/** An item as validation left it, or as it was yielded and with the reason why a crawl would keep it aside. */
export type CheckedItem = Item & { readonly invalid?: string };

/** Judges an item by its schema and its table's columns. No pipeline runs. */
export async function checkItem(spider: Spider, item: Item): Promise<CheckedItem> {
  const type = [...spider.items, ...MODE_TYPES].find(({ table }) => table === item.table);
  if (!type) return { ...item, invalid: `Spider ${spider.name} does not list "${item.table}" in its items.` };
  const { data, error } = await checkExactlyAsync(type.schema, item.data);
  if (error) return { ...item, invalid: describeIssues(error.issues) };
  try {
    encodeFields(columnsOf(type), data, type.table);
    return { ...item, data };
  } catch (thrown) {
    return { ...item, invalid: toError(thrown).message };
  }
}
