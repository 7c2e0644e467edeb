import { inspect } from 'node:util';
import { detached } from '../base/collections.ts';
import { toError } from '../base/errors.ts';
import { isPlainObject, type Json, kindOf, MAX_NESTING } from '../base/json.ts';
import type { Item } from './item.ts';
import type { PackedItem } from './messages.ts';

function mapFields<T>(object: object, map: (field: unknown, key: string) => T): Record<string, T> {
  // The copy has every key as its own, so an assignment to `__proto__` is like any other.
  const copy: Record<string, unknown> = { ...object };
  for (const key of Object.keys(copy)) copy[key] = map(copy[key], key);
  return copy as Record<string, T>;
}

// What JSON would change travels as {$: kind, value}, so that validation sees what the callback gave.
function pack(value: unknown, path: string, depth: number): Json {
  if (typeof value === 'string') return detached(value);
  if (value === null || typeof value === 'boolean') return value;
  if (typeof value === 'number') return Number.isFinite(value) ? value : { $: 'number', value: String(value) };
  if (typeof value === 'bigint') return { $: 'bigint', value: String(value) };
  if (value === undefined) return { $: 'undefined' };
  if (value instanceof Date) return { $: 'date', value: String(value.getTime()) };
  if (depth > MAX_NESTING) throw new TypeError(`The item is circular or nested over ${MAX_NESTING} deep`);
  if (Array.isArray(value)) return Array.from(value, (element) => pack(element, path, depth + 1));
  if (!isPlainObject(value)) throw new TypeError(`${path} is ${kindOf(value)}, which cannot be stored`);
  const fields = mapFields(value, (field, key) => pack(field, key, depth + 1));
  return '$' in value ? { $: 'object', value: Object.entries(fields) } : fields;
}

/** `subject` starts the error for what cannot be packed. */
export function packData(value: unknown, subject: string): Json {
  return pack(value, subject, 0);
}

/** The fields of a packed item, as the callback gave them. */
export function unpackData(packed: unknown): unknown {
  if (Array.isArray(packed)) return packed.map(unpackData);
  if (!isPlainObject(packed)) return packed;
  switch (packed.$) {
    case 'number':
      return Number(packed.value);
    case 'bigint':
      return BigInt(packed.value as string);
    case 'undefined':
      return undefined;
    case 'date':
      return new Date(Number(packed.value));
    case 'object':
      return mapFields(Object.fromEntries(packed.value as [string, unknown][]), unpackData);
    default:
      return mapFields(packed, unpackData);
  }
}

/** The same as JSON for people to read, with NaN and the like as text. */
export function readableData(packed: Json): string {
  const isOdd = (value: unknown): value is bigint | number =>
    typeof value === 'bigint' || (typeof value === 'number' && !Number.isFinite(value));
  return JSON.stringify(unpackData(packed) ?? null, (_key, value: unknown) => (isOdd(value) ? String(value) : value));
}

/** Never throws: an item that cannot cross a queue is marked invalid, and spares its page's other items. */
export function packItem({ table, data }: Item): PackedItem {
  try {
    return { table, data: pack(data, 'The item', 0) };
  } catch (error) {
    return { table, data: inspect(data), invalid: toError(error).message };
  }
}
