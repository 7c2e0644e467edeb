import {
  BatchGetItemCommand,
  BatchWriteItemCommand,
  ConditionalCheckFailedException,
  type DynamoDBClient,
  PutItemCommand,
  QueryCommand,
  TransactionCanceledException,
  TransactionConflictException,
  TransactWriteItemsCommand,
  UpdateItemCommand,
  type WriteRequest,
} from '@aws-sdk/client-dynamodb';
import { slices } from '../../base/collections.ts';
import { mapLimited, Semaphore } from '../../base/concurrency.ts';
import type { Clock } from '../../ports/clock.ts';
import type { Entry, Key, Ledger, Write, WriteResult } from '../../ports/ledger.ts';
import { CALLS_AT_ONCE, untilAllDone } from './client.ts';
import { TABLE_ATTRIBUTES } from './config.ts';
import { type Item, itemBytes, toAddition, toEntry, toKey, toPut } from './ledger-items.ts';
import type { Meter } from './meter.ts';

const MAX_GETS = 100;
const MAX_DELETES = 25;
/** Keeps an update expression well under its 4 KB. */
const MAX_ADDITIONS = 100;
/** The reasons for a cancelled transaction that mean a lost race. Any other, such as throttling, is an error. */
const RACE_REASONS = ['None', 'ConditionalCheckFailed', 'TransactionConflict'];

const nameOf = ({ partition, sort }: Key): string => `${partition}\n${sort}`;

export function dynamoLedger(client: DynamoDBClient, table: string, clock: Clock, meter: Meter): Ledger {
  const calls = new Semaphore(CALLS_AT_ONCE);
  const inParallel = <T, R>(work: readonly T[], act: (one: T) => Promise<R>): Promise<R[]> =>
    mapLimited(work, CALLS_AT_ONCE, (one) => calls.run(() => act(one)));
  // Worked out from sizes, as a failed condition is billed but reports no capacity.
  const countRead = (bytes: number, consistent: boolean): void =>
    meter.add('dynamodb_read_units', Math.max(1, Math.ceil(bytes / 4096)) * (consistent ? 1 : 0.5));
  const countWrite = (item: Item | undefined, times = 1): void =>
    meter.add('dynamodb_write_units', Math.max(1, Math.ceil(itemBytes(item) / 1024)) * times);

  async function putOne<V>(write: Write<V>): Promise<WriteResult<V>> {
    const put = toPut(table, write);
    let result: WriteResult<V> = { written: true };
    await untilAllDone(clock, 'DynamoDB', [put], async (again) => {
      countWrite(put.Item);
      try {
        await client.send(new PutItemCommand({ ...put, ReturnValuesOnConditionCheckFailure: 'ALL_OLD' }));
      } catch (error) {
        // A seed's transaction holds the entry for a moment, and the SDK does not retry this.
        if (error instanceof TransactionConflictException) return again;
        if (!(error instanceof ConditionalCheckFailedException)) throw error;
        result = { written: false, current: error.Item && toEntry<V>(error.Item) };
      }
      return [];
    });
    return result;
  }

  return {
    async get<V>(keys: readonly Key[], { consistent = false } = {}) {
      const found = new Map<string, { entry: Entry<V>; bytes: number }>();
      await inParallel(slices(keys.map(toKey), MAX_GETS), (slice) =>
        untilAllDone(clock, 'DynamoDB', slice, async (left) => {
          const RequestItems = { [table]: { Keys: [...left], ConsistentRead: consistent } };
          const { Responses, UnprocessedKeys } = await client.send(new BatchGetItemCommand({ RequestItems }));
          for (const item of Responses?.[table] ?? []) {
            const entry = toEntry<V>(item);
            found.set(nameOf(entry), { entry, bytes: itemBytes(item) });
          }
          return UnprocessedKeys?.[table]?.Keys ?? [];
        }),
      );
      return keys.map((key) => {
        const { entry, bytes = 0 } = found.get(nameOf(key)) ?? {};
        countRead(bytes, consistent);
        return entry;
      });
    },

    put: (writes) => inParallel(writes, putOne),

    async transact(writes) {
      if (writes.length === 0) return true;
      const TransactItems = writes.map((write) => ({ Put: toPut(table, write) }));
      for (const { Put } of TransactItems) countWrite(Put.Item, 2);
      try {
        await calls.run(() => client.send(new TransactWriteItemsCommand({ TransactItems })));
        return true;
      } catch (error) {
        const reasons = error instanceof TransactionCanceledException ? error.CancellationReasons : undefined;
        if (reasons?.every(({ Code = 'None' }) => RACE_REASONS.includes(Code))) return false;
        throw error;
      }
    },

    async list<V>(partition: string, { after, limit }: { after?: string; limit: number }) {
      const entries: Entry<V>[] = [];
      let start = after ? toKey({ partition, sort: after }) : undefined;
      // An answer stops at 1 MB, whatever its limit.
      do {
        const query = new QueryCommand({
          TableName: table,
          KeyConditionExpression: `${TABLE_ATTRIBUTES.partition} = :partition`,
          ExpressionAttributeValues: { ':partition': { S: partition } },
          ExclusiveStartKey: start,
          Limit: limit - entries.length,
          ConsistentRead: true,
        });
        const { Items = [], LastEvaluatedKey } = await calls.run(() => client.send(query));
        const bytes = Items.reduce((sum, item) => sum + itemBytes(item), 0);
        countRead(bytes, true);
        entries.push(...Items.map(toEntry<V>));
        start = LastEvaluatedKey;
      } while (start && entries.length < limit);
      return entries;
    },

    async delete(keys) {
      countWrite(undefined, keys.length);
      const requests = keys.map((key): WriteRequest => ({ DeleteRequest: { Key: toKey(key) } }));
      await inParallel(slices(requests, MAX_DELETES), (slice) =>
        untilAllDone(clock, 'DynamoDB', slice, async (left) => {
          const answer = await client.send(new BatchWriteItemCommand({ RequestItems: { [table]: [...left] } }));
          return answer.UnprocessedItems?.[table] ?? [];
        }),
      );
    },

    async add(key, amounts) {
      const parts = slices(Object.entries(amounts), MAX_ADDITIONS);
      let item: Item | undefined;
      for (const part of parts.length > 0 ? parts : [[]]) {
        const update = { TableName: table, Key: toKey(key), ...toAddition(part), ReturnValues: 'ALL_NEW' as const };
        item = (await calls.run(() => client.send(new UpdateItemCommand(update)))).Attributes;
        countWrite(item);
      }
      return toEntry<Record<string, number>>(item!).value;
    },
  };
}
