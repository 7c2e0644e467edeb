import type { AttributeValue, Put } from '@aws-sdk/client-dynamodb';
import { assertReadable, FORMATS } from '../../model/formats.ts';
import type { Condition, Entry, Key, Write } from '../../ports/ledger.ts';
import { TABLE_ATTRIBUTES } from './config.ts';

export type Item = Record<string, AttributeValue>;

const { partition: PARTITION, sort: SORT, expiry: EXPIRY } = TABLE_ATTRIBUTES;

export function toKey({ partition, sort }: Key): Item {
  return { [PARTITION]: { S: partition }, [SORT]: { S: sort } };
}

/** The value is one JSON string: DynamoDB's own maps stop at 32 levels, and its numbers are not JavaScript's. */
function toItem(entry: Entry): Item {
  const { tag, value, expiresAt } = entry;
  return {
    ...toKey(entry),
    tag: { S: tag },
    json: { S: JSON.stringify(value ?? null) },
    format: { N: String(FORMATS.entry) },
    ...(expiresAt !== undefined && { [EXPIRY]: { N: String(Math.ceil(expiresAt / 1000)) } }),
  };
}

function toCondition(condition: Condition | undefined): Partial<Put> {
  if (condition === undefined) return {};
  if (condition === 'absent') return { ConditionExpression: 'attribute_not_exists(tag)' };
  // `IN` takes no empty list.
  if (condition.length === 0) return { ConditionExpression: 'attribute_not_exists(tag) AND attribute_exists(tag)' };
  return {
    ConditionExpression: `tag IN (${condition.map((_, index) => `:${index}`).join(', ')})`,
    ExpressionAttributeValues: Object.fromEntries(condition.map((tag, index) => [`:${index}`, { S: tag }])),
  };
}

export function toPut(table: string, write: Write): Put & { Item: Item } {
  return { ...toCondition(write.if), TableName: table, Item: toItem(write) };
}

/**
 * The update that adds to counters. Each is an attribute of its own, since `ADD` cannot reach into a map that may not
 * exist. Its name is in JSON quotes, which keeps it apart from ours and makes any text valid Unicode.
 */
export function toAddition(amounts: readonly (readonly [string, number])[]): {
  UpdateExpression: string;
  ExpressionAttributeNames: Record<string, string>;
  ExpressionAttributeValues: Item;
} {
  const names: Record<string, string> = { '#format': 'format' };
  const values: Item = { ':tag': { S: 'counters' }, ':format': { N: String(FORMATS.entry) } };
  const terms = amounts.map(([name, amount], index) => {
    names[`#${index}`] = JSON.stringify(name);
    // A sum that needs over 38 digits is refused, as one of long fractions soon would.
    values[`:${index}`] = { N: String(Number(amount.toFixed(9))) };
    return `#${index} :${index}`;
  });
  return {
    UpdateExpression: `SET tag = :tag, #format = :format${terms.length > 0 ? ` ADD ${terms.join(', ')}` : ''}`,
    ExpressionAttributeNames: names,
    ExpressionAttributeValues: values,
  };
}

function countersOf(item: Item): Record<string, number> {
  const counters = Object.entries(item).filter(([name]) => name.startsWith('"'));
  return Object.fromEntries(counters.map(([name, { N }]) => [JSON.parse(name) as string, Number(N)]));
}

export function toEntry<V>(item: Item): Entry<V> {
  const key = { partition: item[PARTITION]!.S!, sort: item[SORT]!.S! };
  assertReadable('entry', Number(item.format?.N), `The entry ${key.partition} ${key.sort}`);
  return {
    ...key,
    tag: item.tag!.S!,
    value: (item.json ? JSON.parse(item.json.S!) : countersOf(item)) as V,
    expiresAt: item[EXPIRY] && Number(item[EXPIRY].N) * 1000,
  };
}

/** An item's size as DynamoDB bills it: names and strings in UTF-8, and about a byte for two digits. */
export function itemBytes(item: Item | undefined): number {
  let bytes = 0;
  for (const [name, { S, N = '' }] of Object.entries(item ?? {})) {
    bytes += Buffer.byteLength(name) + (S === undefined ? 1 + Math.ceil(N.length / 2) : Buffer.byteLength(S));
  }
  return bytes;
}
