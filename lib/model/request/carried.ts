// A request is JSON, so a value in its `cbKwargs`, `meta` or `json` that JSON lacks travels as a small tagged object.
import { isPlainObject, type Json, MAX_NESTING } from '../../base/json.ts';

/** What a request can carry: JSON and BigInts, and in its `cbKwargs` dates too. */
export type Carried<More = never> = Json | bigint | More | readonly Carried<More>[] | CarriedObject<More>;
export type CarriedObject<More = never> = { readonly [key: string]: Carried<More> | undefined };

/** Not `$date`, which MongoDB's JSON has, and which scraped data must keep. */
const DATE_TAG = '$draglineDate';

/** The value with each part changed. What has no changed part is not copied. A cycle is left for the request's check. */
function mapParts(value: unknown, change: (part: unknown) => unknown, depth = 0): unknown {
  const changed = change(value);
  if (changed !== value || depth > MAX_NESTING) return changed;
  if (!Array.isArray(value) && !isPlainObject(value)) return value;
  let copy: object | undefined;
  for (const [key, part] of Object.entries(value)) {
    const mapped = mapParts(part, change, depth + 1);
    if (!Object.is(mapped, part)) Reflect.set((copy ??= Array.isArray(value) ? [...value] : { ...value }), key, mapped);
  }
  return copy ?? value;
}

const tagged = (part: unknown): unknown => (typeof part === 'bigint' ? { $bigint: String(part) } : part);

const taggedWithDates = (part: unknown): unknown =>
  part instanceof Date ? { [DATE_TAG]: part.toJSON() as string | null } : tagged(part);

function untagged(part: unknown): unknown {
  if (isPlainObject(part) && DATE_TAG in part) return new Date(String(part[DATE_TAG]));
  const digits = isPlainObject(part) && part.$bigint;
  return typeof digits === 'string' && /^-?\d+$/.test(digits) && Object.keys(part!).length === 1
    ? BigInt(digits)
    : part;
}

/** The request with its data as a queue takes it. */
export function packCarried<T extends object>(request: T): T {
  for (const option of ['cbKwargs', 'meta', 'json']) {
    const value = (request as Record<string, unknown>)[option];
    const packed = value === undefined ? value : mapParts(value, option === 'cbKwargs' ? taggedWithDates : tagged);
    if (!Object.is(packed, value)) request = { ...request, [option]: packed };
  }
  return request;
}

/** A request's `cbKwargs` or `meta` as it was given. */
export function unpackCarried<T>(value: T): T {
  return mapParts(value, untagged) as T;
}

/** The request with its `cbKwargs` and `meta` as they were given, for the user's code to look at. */
export function withUnpacked<T extends { readonly cbKwargs?: object; readonly meta?: object }>(request: T): T {
  const [cbKwargs, meta] = [unpackCarried(request.cbKwargs), unpackCarried(request.meta)];
  if (cbKwargs !== request.cbKwargs) request = { ...request, cbKwargs };
  return meta === request.meta ? request : { ...request, meta };
}

/** A request's `json` as it is sent, where a BigInt is a number with all its digits. */
export function carriedJson(value: unknown): string {
  return JSON.stringify(value).replace(/\{"\$bigint":"(-?\d+)"\}/g, '$1');
}
