import { describeError, describeIssues, toError } from '../../base/errors.ts';
import { sha1 } from '../../base/hash.ts';
import { checkExactlyAsync } from '../../model/exact-json.ts';
import { itemTypes } from '../../model/document.ts';
import { type AnyItemType, isItem, type Item } from '../../model/item.ts';
import type { Step } from '../../model/jobs.ts';
import type { ItemsMessage, PackedItem } from '../../model/messages.ts';
import { unpackData } from '../../model/packed-items.ts';
import { CloseSpider } from '../../model/request/errors.ts';
import { type Provenance, type StoredRow, toStoredRow } from '../../results/tables/stored-rows.ts';
import { Call, newCall, withDeadline } from '../../spider/call.ts';
import {
  type Dropped,
  dropsDuplicates,
  duplicatesTable,
  type PipelineContext,
  pipelinesIn,
} from '../../spider/pipeline.ts';
import { claimKey, claimKeys } from '../../state/shared-values.ts';
import type { CallState } from '../../worker/call-state.ts';
import type { BatchContext, CrawlContext } from '../../worker/context.ts';
import { closeSpider } from '../shared/limits.ts';

export type ItemResult = { readonly row: StoredRow; readonly item: Item } | Dropped | { readonly invalid: string };

/** One handling of one message, and what has come of its items. */
export interface Processed {
  readonly message: ItemsMessage;
  readonly from: Provenance;
  /** What its pipelines did with shared state, if the page is to be remembered. */
  readonly steps?: Step[];
  readonly state: CallState;
  /** By key, the first of its items to ask whether it is the first. */
  readonly askers: Map<string, number>;
  /** Its items so far: all of them, those stored by table, and those that were invalid. */
  items: number;
  readonly tables: Map<string, number>;
  invalid: number;
}

export interface PageItem {
  readonly page: Processed;
  readonly packed: PackedItem;
  readonly index: number;
}

/**
 * Twins are dropped as soon as a page has won their key, so no other download of that page may then be stored in its
 * place. The first to come here stays queued until it is stored. If it is lost, a repair makes way for another.
 */
export async function ofFirstDownloads(
  batch: BatchContext,
  messages: readonly ItemsMessage[],
): Promise<readonly ItemsMessage[]> {
  if (!batch.spider.pipelines?.some(dropsDuplicates)) return messages;
  const claims = messages.map(({ job, report }) => ({
    key: `\0download ${job.id} ${job.repairs ?? 0}`,
    owner: sha1(JSON.stringify(report)),
  }));
  // With a call for each, a large batch would seldom get through a spell of errors, and each page would end in files of its own.
  const owners = await claimKeys(batch.ports.ledger, batch.crawl, claims);
  return messages.filter((_, index) => owners[index] === claims[index]!.owner);
}

export function typeOf(ctx: CrawlContext, table: string): AnyItemType {
  const type = itemTypes(ctx).find((declared) => declared.table === table);
  if (!type) throw new TypeError(`Spider ${ctx.spider.name} does not list the item type "${table}" in its items`);
  return type;
}

async function throughPipelines(batch: CrawlContext, item: Item, context: PipelineContext): Promise<Item | Dropped> {
  for (const pipeline of pipelinesIn(batch.spider.pipelines)) {
    if (Call.hasTimedOut(context)) break;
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
export async function processItem(batch: BatchContext, { page, packed, index }: PageItem): Promise<ItemResult> {
  if (packed.invalid !== undefined) return { invalid: packed.invalid };
  const { askers, state, message } = page;
  let { from } = page;
  let portFailure: Error | undefined;
  // Like a request's claim, a key's has an owner that survives redelivery: the request. Not the item's place in it,
  // which can differ when the page is fetched again.
  const isFirst = async (key: string): Promise<boolean> => {
    if (!askers.has(key)) askers.set(key, index);
    if (askers.get(key) !== index) return false;
    const owner = await claimKey(batch.ports.ledger, batch.crawl, key, message.job.id).catch((error: unknown) => {
      throw (portFailure = toError(error));
    });
    const answer = owner === message.job.id;
    page.steps?.push({ act: 'isFirst', name: key, answer });
    const table = answer && duplicatesTable(key);
    if (itemTypes(batch).some((type) => type.table === table && !type.key))
      from = { ...from, firsts: [...(from.firsts ?? []), sha1(key).slice(0, 16)] };
    return answer;
  };
  try {
    const { data, error } = await checkExactlyAsync(typeOf(batch, packed.table).schema, unpackData(packed.data));
    if (error) return { invalid: describeIssues(error.issues) };
    const valid = { table: packed.table, data };
    const item = batch.spider.pipelines?.length
      ? await withDeadline(
          batch.ports.clock,
          newCall(batch.context, { isFirst, state, secret: batch.secret }),
          (call) => throughPipelines(batch, valid, call),
        )
      : valid;
    // A pipeline that caught the port's error has judged the item without the answer.
    if (portFailure) throw portFailure;
    return 'dropped' in item ? item : { item, row: toStoredRow(typeOf(batch, item.table), item.data, from) };
  } catch (error) {
    if (portFailure) throw portFailure;
    if (error instanceof CloseSpider) return closeSpider(batch, error).then(() => ({ dropped: error.reason }));
    return { invalid: describeError(toError(error)) };
  }
}
