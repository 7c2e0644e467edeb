/** A value that survives a queue unchanged. */
export type Json = string | number | boolean | null | readonly Json[] | JsonObject;
/** An object of JSON values. */
export type JsonObject = { readonly [key: string]: Json | undefined };

/** JSON that Dragline hands to the user. With nothing read-only or undefined in it, it fits a `z.json()` field. */
export type ParsedJson = string | number | boolean | null | ParsedJson[] | ParsedObject;
export type ParsedObject = { [key: string]: ParsedJson };

/** Far above real data, and low enough to stop a cycle before the stack does. */
export const MAX_NESTING = 100;

export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== 'object' || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** Names a value's kind for an error message, such as "a Date" or "NaN". */
export function kindOf(value: unknown): string {
  if (value === null || value === undefined || typeof value === 'number') return String(value);
  if (typeof value !== 'object') return `a ${typeof value}`;
  if (Array.isArray(value)) return 'an array';
  return isPlainObject(value) ? 'an object' : `a ${value.constructor.name}`;
}

/** Throws unless JSON would carry the value unchanged. `path` names it in the error. */
export function assertJson(value: unknown, path: string, depth = 0): void {
  if (value === null || typeof value === 'string' || typeof value === 'boolean' || Number.isFinite(value)) return;
  if (depth > MAX_NESTING) throw new TypeError(`${path.slice(0, 40)} is circular or nested over ${MAX_NESTING} deep`);
  if (Array.isArray(value)) {
    for (const [index, element] of value.entries()) assertJson(element, `${path}[${index}]`, depth + 1);
  } else if (isPlainObject(value)) {
    for (const [key, field] of Object.entries(value)) {
      if (field !== undefined) assertJson(field, `${path}.${key}`, depth + 1);
    }
  } else {
    throw new TypeError(`${path} is ${kindOf(value)}, which cannot cross a queue. Use JSON values only.`);
  }
}

function sorted(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(sorted);
  if (!isPlainObject(value)) return value ?? null;
  const names = Object.keys(value).filter((name) => value[name] !== null);
  return Object.fromEntries(names.sort().map((name) => [name, sorted(value[name])]));
}

/** The same text for equal values, whatever the order of their keys. A null field is as a missing one. */
export function signature(value: unknown): string {
  return JSON.stringify(sorted(value));
}
