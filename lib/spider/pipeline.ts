import type { Item } from '../model/item.ts';
import type { SpiderContext } from './context.ts';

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
export type Pipeline<I = Item> = Takes<I> &
  (
    | ProcessItem<I>
    | {
        readonly processItem: ProcessItem<I>;
        open?(spider: SpiderContext): void | Promise<void>;
        close?(spider: SpiderContext): void | Promise<void>;
      }
  );

/**
 * Only the compiler sees this member. By it a spider's list knows a pipeline for items of any type: a second signature
 * there would leave the functions that are written in the list with no types for their parameters.
 */
interface Takes<I> {
  readonly '~takes'?: (item: I) => void;
}

/** A pipeline, or the word that one which the project or a base lists is not to run. */
export type PipelineEntry<I = Item> =
  | Pipeline<I>
  | Takes<Item>
  | { readonly disable: ((item: never, spider: never) => unknown) | { processItem: unknown } };

/** The pipelines that run. */
export function pipelinesIn(entries: readonly PipelineEntry[] = []): Pipeline[] {
  return entries.filter((entry): entry is Pipeline => !('disable' in entry));
}

const deduplicators = new WeakSet<object>();

/** A pipeline that keeps one item a key and table, across all workers. Items whose key is undefined all pass. */
export function dropDuplicates<I extends Item>(keyOf: (item: I) => string | number | undefined): ProcessItem<I> {
  const pipeline: ProcessItem<I> = async (item, spider) => {
    const key = keyOf(item);
    return key === undefined || (await spider.isFirst(`${item.table}\n${key}`)) ? item : drop('duplicate');
  };
  deduplicators.add(pipeline);
  return pipeline;
}

export const dropsDuplicates = (entry: PipelineEntry): boolean => deduplicators.has(entry);

/** The table in a key that `dropDuplicates` has asked for. */
export const duplicatesTable = (key: string): string => key.slice(0, key.indexOf('\n') + 1).trimEnd();
