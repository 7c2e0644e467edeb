import type { Item } from '../../model/item.ts';
import { columnsOf } from '../../results/tables/columns.ts';
import { encodeFields } from '../../results/tables/values.ts';
import type { Spider } from '../../spider/spider.ts';

/** The spider with a last pipeline that shows each item which is about to be stored. */
export function watchItems(spider: Spider, onItem: (item: Item) => void): Spider {
  const watch = (item: Item): Item => {
    // What its table cannot hold is about to be kept aside as invalid, so this throws for it.
    const type = spider.items.find(({ table }) => table === item.table);
    if (type && encodeFields(columnsOf(type), item.data, type.table)) onItem(item);
    return item;
  };
  return { ...spider, pipelines: [...(spider.pipelines ?? []), watch] };
}
