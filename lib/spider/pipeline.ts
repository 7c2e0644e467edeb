import type { SpiderContext } from './context.ts';
import type { Item } from './item.ts';

/** What a pipeline returns to discard an item. */
export interface Dropped {
  readonly dropped: string;
}

/** Discards an item. The crawl counts drops by reason, so keep the reasons few. */
export function drop(reason: string): Dropped {
  return { dropped: reason };
}

/** The spider, as a pipeline sees it while handling one item. */
export interface PipelineContext extends SpiderContext {
  /** True for the one item of the crawl that asks for this key first, on whichever worker, and on each replay of it. */
  isFirst(key: string): Promise<boolean>;
}

type ProcessItem<I> = (item: I, spider: PipelineContext) => I | Dropped | Promise<I | Dropped>;

/**
 * A step that each valid item takes before it is stored. It may run more than once for an item.
 * `open` and `close` run around each batch of items, as Lambda gives no notice before it freezes a process.
 */
export type Pipeline<I = Item> =
  | ProcessItem<I>
  | {
      readonly processItem: ProcessItem<I>;
      open?(spider: SpiderContext): void | Promise<void>;
      close?(spider: SpiderContext): void | Promise<void>;
    };

/** A pipeline that keeps one item a key and table, across all workers. Items whose key is undefined all pass. */
export function dropDuplicates<I extends Item>(keyOf: (item: I) => string | number | undefined): ProcessItem<I> {
  return async (item, spider) => {
    const key = keyOf(item);
    return key === undefined || (await spider.isFirst(`${item.table}\n${key}`)) ? item : drop('duplicate');
  };
}
