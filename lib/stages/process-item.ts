import { describeError, describeIssues, toError } from '../base/errors.ts';
import { sha1 } from '../base/hash.ts';
import type { PackedItem } from '../protocol/messages.ts';
import { unpackData } from '../protocol/packed-items.ts';
import { shardPartition } from '../protocol/partitions.ts';
import { type Provenance, type StoredRow, toStoredRow } from '../results/stored-rows.ts';
import { type AnyItemType, isItem, type Item } from '../spider/item.ts';
import type { Dropped, PipelineContext } from '../spider/pipeline.ts';
import { withCallbackTimeout } from './failures.ts';
import type { Run } from './run.ts';

export type ItemResult = { readonly row: StoredRow; readonly item: Item } | Dropped | { readonly invalid: string };

/** Like a request's claim, a key's has an owner that survives redelivery: here the request and the item's place in it. */
async function claimKey(run: Run, key: string, owner: string): Promise<boolean> {
  const sort = sha1(key);
  const [result] = await run.ports.ledger.put([
    { partition: shardPartition(run.crawl.id, 'keys', sort), sort, tag: owner, value: true, if: 'absent' },
  ]);
  return result!.written || result!.current?.tag === owner;
}

function typeOf({ spider }: Run, table: string): AnyItemType {
  const type = spider.items.find((declared) => declared.table === table);
  if (!type) throw new TypeError(`Spider ${spider.name} does not list the item type "${table}" in its items`);
  return type;
}

async function throughPipelines(run: Run, item: Item, context: PipelineContext): Promise<Item | Dropped> {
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

/** Validates the item at `index` of its message and runs the pipelines. Throws only if a port does. */
export async function processItem(run: Run, packed: PackedItem, index: number, from: Provenance): Promise<ItemResult> {
  if (packed.invalid !== undefined) return { invalid: packed.invalid };
  let portFailure: Error | undefined;
  const isFirst = (key: string): Promise<boolean> =>
    claimKey(run, key, `${from.request}/${index}`).catch((error: unknown) => {
      throw (portFailure = toError(error));
    });
  try {
    const { data, error } = await typeOf(run, packed.table).schema.safeParseAsync(unpackData(packed.data));
    if (error) return { invalid: describeIssues(error.issues) };
    const valid = { table: packed.table, data };
    const item = run.spider.pipelines?.length
      ? await withCallbackTimeout(run, throughPipelines(run, valid, { ...run.context, isFirst }))
      : valid;
    return 'dropped' in item ? item : { item, row: toStoredRow(typeOf(run, item.table), item.data, from) };
  } catch (error) {
    if (portFailure) throw portFailure;
    return { invalid: describeError(toError(error)) };
  }
}
