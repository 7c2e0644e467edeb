import { extended } from '../base/extended.ts';
import { describeError, describeIssues, toError } from '../base/errors.ts';
import { sha1 } from '../base/hash.ts';
import type { PackedItem } from '../protocol/messages.ts';
import { unpackData } from '../protocol/packed-items.ts';
import { shardPartition } from '../protocol/partitions.ts';
import { expiryOf } from '../protocol/retention.ts';
import { type Provenance, type StoredRow, toStoredRow } from '../results/stored-rows.ts';
import { type AnyItemType, isItem, type Item } from '../spider/item.ts';
import type { Dropped, PipelineContext } from '../spider/pipeline.ts';
import { withCallbackTimeout } from './failures.ts';
import type { Run, Setup } from './run.ts';

export type ItemResult = { readonly row: StoredRow; readonly item: Item } | Dropped | { readonly invalid: string };

/** Whether the item at `index` of a message is the crawl's first with this key. */
type KeyClaimer = (key: string, index: number) => Promise<boolean>;

/**
 * Like a request's claim, a key's has an owner that survives redelivery: the request. Not the item's place in it,
 * which can differ when the page is fetched again.
 */
export function keyClaimer(run: Run, owner: string): KeyClaimer {
  const firstAskers = new Map<string, number>();
  return async (key, index) => {
    if (!firstAskers.has(key)) firstAskers.set(key, index);
    if (firstAskers.get(key) !== index) return false;
    const sort = sha1(key);
    const partition = shardPartition(run.crawl.id, 'keys', sort);
    const [result] = await run.ports.ledger.put([
      { partition, sort, tag: owner, value: true, expiresAt: expiryOf(run.crawl), if: 'absent' },
    ]);
    return result!.written || result!.current?.tag === owner;
  };
}

function typeOf({ spider }: Setup, table: string): AnyItemType {
  const type = spider.items.find((declared) => declared.table === table);
  if (!type) throw new TypeError(`Spider ${spider.name} does not list the item type "${table}" in its items`);
  return type;
}

async function throughPipelines(run: Setup, item: Item, context: PipelineContext): Promise<Item | Dropped> {
  for (const pipeline of run.spider.pipelines ?? []) {
    const result: unknown = await (typeof pipeline === 'function'
      ? pipeline(item, context)
      : pipeline.processItem(item, context));
    if (typeof (result as Partial<Dropped> | undefined)?.dropped === 'string') return result as Dropped;
    if (!isItem(result)) throw new TypeError('A pipeline must return an item or drop(reason)');
    item = result;
  }
  return item;
}

/** Validates an item and runs the pipelines. Throws only if a port does. */
export async function processItem(
  run: Setup,
  packed: PackedItem,
  from: Provenance,
  claim: (key: string) => Promise<boolean>,
): Promise<ItemResult> {
  if (packed.invalid !== undefined) return { invalid: packed.invalid };
  let portFailure: Error | undefined;
  const isFirst = (key: string): Promise<boolean> =>
    claim(key).catch((error: unknown) => {
      throw (portFailure = toError(error));
    });
  try {
    const { data, error } = await typeOf(run, packed.table).schema.safeParseAsync(unpackData(packed.data));
    if (error) return { invalid: describeIssues(error.issues) };
    const valid = { table: packed.table, data };
    const item = run.spider.pipelines?.length
      ? await withCallbackTimeout(run, () => throughPipelines(run, valid, extended(run.context, { isFirst })))
      : valid;
    // A pipeline that caught the port's error has judged the item without the answer.
    if (portFailure) throw portFailure;
    return 'dropped' in item ? item : { item, row: toStoredRow(typeOf(run, item.table), item.data, from) };
  } catch (error) {
    if (portFailure) throw portFailure;
    return { invalid: describeError(toError(error)) };
  }
}
