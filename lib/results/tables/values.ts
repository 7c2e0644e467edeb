import { isPlainObject, kindOf, MAX_NESTING } from '../../base/json.ts';
import { type Column, type ColumnType, sqlName } from './columns.ts';

export type Fields = Record<string, unknown>;

/** Even if every character needs escaping, a system row's few texts then fit in a row. */
const MAX_SYSTEM_TEXT_LENGTH = 500_000;
const DAY = /^(?!0000)\d{4}-\d\d-\d\d$/;
const ISO_TIME = /^(\d{4}-\d\d-\d\d)T\d\d:\d\d(?::\d\d(?:\.\d+)?)?(Z|[+-]\d\d:?\d\d)?$/;

const EXPECTED: Readonly<Record<ColumnType['kind'], string>> = {
  string: 'a string',
  integer: 'a safe integer',
  bigint: 'a BigInt of up to 64 bits',
  float: 'a finite number',
  boolean: 'a boolean',
  date: 'a date such as 2026-12-31',
  timestamp: 'a time in the years 1 to 9999',
  json: 'JSON',
  array: 'an array',
  object: 'an object',
};

/** UTF-8 has no bytes for half of a surrogate pair, and each reader has its own way of failing on one. */
function wellFormed(text: string): string {
  return text.toWellFormed();
}

/** Athena's own form, in UTC. */
export function timestampText(time: Date): string {
  return time.toISOString().replace('T', ' ').slice(0, -1);
}

/** JavaScript reads 30 February as a day in March. */
function isDay(text: string): boolean {
  return DAY.test(text) && new Date(text).getUTCDate() === Number(text.slice(8));
}

function encodeTime(value: unknown): string | undefined {
  const [text, day, zone] = (typeof value === 'string' && ISO_TIME.exec(value)) || [];
  // A time with no zone is taken as UTC, so that it does not depend on where the crawl ran.
  const time = day && isDay(day) ? new Date(zone ? text! : `${text}Z`) : value;
  return time instanceof Date && time.getUTCFullYear() >= 1 && time.getUTCFullYear() <= 9999
    ? timestampText(time)
    : undefined;
}

function checkedJson(value: unknown, path: string, depth = 0): unknown {
  if (depth > MAX_NESTING) throw new TypeError(`${path} is circular or nested over ${MAX_NESTING} deep`);
  const checked = (part: unknown): unknown => checkedJson(part, path, depth + 1);
  if (typeof value === 'string') return wellFormed(value);
  if (Array.isArray(value)) return value.map(checked);
  if (isPlainObject(value))
    return Object.fromEntries(Object.entries(value).map(([k, v]) => [wellFormed(k), checked(v)]));
  const isScalar = value === undefined || value === null || typeof value === 'boolean' || Number.isFinite(value);
  if (isScalar || value instanceof Date) return value;
  throw new TypeError(`${path} holds ${kindOf(value)}, which is not JSON`);
}

/** Undefined if the value is not of the type. */
function encodePresent(type: ColumnType, value: unknown, path: string): unknown {
  switch (type.kind) {
    case 'string':
      return typeof value === 'string' ? wellFormed(value) : undefined;
    case 'integer':
      return Number.isSafeInteger(value) ? value : undefined;
    case 'bigint':
      return typeof value === 'bigint' && BigInt.asIntN(64, value) === value ? String(value) : undefined;
    case 'float':
      return Number.isFinite(value) ? value : undefined;
    case 'boolean':
      return typeof value === 'boolean' ? value : undefined;
    case 'date':
      return typeof value === 'string' && isDay(value) ? value : undefined;
    case 'timestamp':
      return encodeTime(value);
    case 'json':
      return JSON.stringify(checkedJson(value, path));
    case 'array':
      return Array.isArray(value)
        ? Array.from(value, (element, index) => encode(type.element, element, `${path}[${index}]`))
        : undefined;
    case 'object':
      return encodeFields(type.fields, value, path);
  }
}

function encode(type: ColumnType, value: unknown, path: string): unknown {
  const isAbsent = value === undefined || value === null;
  if (isAbsent && type.optional) return value;
  const encoded = isAbsent ? undefined : encodePresent(type, value, path);
  if (encoded !== undefined) return encoded;
  const found = typeof value === 'string' ? JSON.stringify(value.slice(0, 60)) : kindOf(value);
  throw new TypeError(`${path} must be ${EXPECTED[type.kind]}, and is ${found}`);
}

/** Fields as a stored line has them. Throws a `TypeError` that names, after `path`, any which does not fit. */
export function encodeFields(columns: readonly Column[], data: unknown, path: string): Fields {
  if (!isPlainObject(data)) throw new TypeError(`${path} must be an object, and is ${kindOf(data)}`);
  for (const [key, value] of Object.entries(data)) {
    if (value !== undefined && !columns.some(({ name }) => name === key)) {
      throw new TypeError(`${path}.${key} is not one of the item's fields`);
    }
  }
  const fields: Fields = {};
  for (const column of columns) {
    const value = Object.hasOwn(data, column.name) ? data[column.name] : undefined;
    fields[sqlName(column)] = encode(column.type, value, `${path}.${column.name}`);
  }
  return fields;
}

/** For the system's own rows, which have nowhere to be kept aside: a value that does not fit is cut or left out. */
export function encodeWhatFits(columns: readonly Column[], data: unknown): Fields {
  const fields: Fields = {};
  for (const { name, type } of columns) {
    let value = (data as Fields)[name];
    if (typeof value === 'string') value = value.slice(0, MAX_SYSTEM_TEXT_LENGTH);
    if (typeof value === 'number') value = Math.round(value);
    fields[name] = encodePresent(type, value, name);
  }
  return fields;
}

/** A value stored under an earlier declaration of its field is given as it was stored. */
function decode(type: ColumnType, stored: unknown): unknown {
  if (type.kind === 'array' && Array.isArray(stored)) return stored.map((element) => decode(type.element, element));
  if (type.kind === 'object' && isPlainObject(stored)) return decodeFields(type.fields, stored);
  if (typeof stored !== 'string') return stored;
  if (type.kind === 'timestamp') return stored.replace(/^([\d-]{10}) ([\d:.]{12})$/, '$1T$2Z');
  try {
    return type.kind === 'json' ? JSON.parse(stored) : type.kind === 'bigint' ? BigInt(stored) : stored;
  } catch {
    return stored;
  }
}

/** A stored line's fields under their own names and in the item's order. Times are ISO 8601 text. */
export function decodeFields(columns: readonly Column[], stored: Fields): Fields {
  const fields: Fields = {};
  for (const column of columns) {
    const key = sqlName(column);
    if (Object.hasOwn(stored, key)) fields[column.name] = decode(column.type, stored[key]);
  }
  return fields;
}

/** Whether a value counts towards its field's coverage: it is not missing, blank text or an empty array. */
export function isFilled(value: unknown): boolean {
  if (typeof value === 'string') return value.trim() !== '';
  return Array.isArray(value) ? value.length > 0 : value !== undefined && value !== null;
}
