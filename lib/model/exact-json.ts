// A double holds integers up to 2^53, and ids are often longer. Such an integer is read as the text of its digits, which
// crosses queues and `JSON.stringify` unharmed, and becomes a BigInt where a schema asks for one.
import type { z } from 'zod';

/** A string may lack its last quote, so that no part of a broken text is searched twice. */
const STRING = String.raw`"[^"\\]*(?:\\[^][^"\\]*)*"?`;
const STRING_OR_NUMBER = new RegExp(String.raw`${STRING}|-?\d[\d.eE+-]*(?:\s*:)?`, 'g');
/** An HTML comment that begins like JSON is a wrapper around it. */
const COMMENT = String.raw`/\*[^]*?(?:\*/|$)|//(?:\s*<!\[CDATA\[|.*)|<!--(?!\s*[{[])[^<\n]*?-->`;
const STRING_OR_NOISE = new RegExp(String.raw`${STRING}|${COMMENT}|[\xa0\ufeff]`, 'g');
const STRING_OR_JOINT = new RegExp(String.raw`${STRING}|\}(?=\s*\{)`, 'g');
const STRING_OR_LAST_COMMA = new RegExp(String.raw`(${STRING})|,(?=\s*[\]}])`, 'g');
// oxlint-disable-next-line no-control-regex
const CONTROL = /[\0-\x1f]/g;

function isBigInteger(value: unknown): value is string {
  return typeof value === 'string' && /^-?[1-9]\d{15,}$/.test(value) && !Number.isSafeInteger(Number(value));
}

/** `JSON.parse`, but an integer that it would round is given as the text of its digits. */
export function parseExactly(text: string): unknown {
  if (!/(?<![\d".])\d{16}/.test(text)) return JSON.parse(text);
  return JSON.parse(text.replace(STRING_OR_NUMBER, (token) => (isBigInteger(token) ? `"${token}"` : token)));
}

/** JSON as people write it into pages, made strict: no comments, stray or missing commas, control characters or unknown escapes. */
export function tidyJson(text: string): string {
  const tidyString = (string: string): string =>
    string.replace(/\\(?:(["\\/bfnrt]|u[\da-fA-F]{4})|(')|)/g, (escape, known, quote) =>
      known ? escape : quote ? "'" : '\\\\',
    );
  return text
    .replace(STRING_OR_NOISE, (token) => (token[0] === '"' ? tidyString(token) : ' '))
    .replace(CONTROL, ' ')
    .replace(STRING_OR_LAST_COMMA, '$1')
    .replace(STRING_OR_JOINT, (token) => (token === '}' ? '},' : token));
}

type Issues = readonly z.core.$ZodIssue[];
type Change = { readonly path: readonly PropertyKey[]; readonly to: unknown };

function convert(value: unknown, expected: string): unknown {
  if (expected === 'bigint' && (isBigInteger(value) || Number.isSafeInteger(value))) return BigInt(value as string);
  if (expected === 'string' && typeof value === 'bigint') return String(value);
  // Whoever asks for a number has chosen to round.
  return expected === 'number' && isBigInteger(value) ? Number(value) : undefined;
}

function valueAt(root: unknown, path: readonly PropertyKey[]): unknown {
  return path.reduce((value, key) => (value as Record<PropertyKey, unknown> | undefined)?.[key], root);
}

/** The conversions that would settle each issue, or undefined for one that none would. */
function changesFor(root: unknown, issues: Issues, base: readonly PropertyKey[] = []): (Change | undefined)[] {
  return issues.flatMap((issue) => {
    const path = [...base, ...issue.path];
    if (issue.code === 'invalid_union') {
      const ways = issue.errors.map((inner) => changesFor(root, inner, path)).filter((way) => way.every(Boolean));
      return ways.find((way) => way.every((change) => typeof change!.to !== 'number')) ?? ways[0];
    }
    const to = issue.code === 'invalid_type' ? convert(valueAt(root, path), issue.expected) : undefined;
    return to === undefined ? undefined : { path, to };
  });
}

/** A copy of a value that a schema refused, with its integers in the forms that the schema wants; or else undefined. */
function withWantedIntegers(value: unknown, issues: Issues): { value: unknown } | undefined {
  const changes = changesFor(value, issues).filter((change) => change !== undefined);
  if (changes.length === 0) return undefined;
  const copy = { value: structuredClone(value) };
  for (const { path, to } of changes) {
    const whole = ['value', ...path];
    Reflect.set(valueAt(copy, whole.slice(0, -1)) as object, whole.at(-1)!, to);
  }
  return copy;
}

/** So that a complaint can show the value. */
const WITH_INPUT = { reportInput: true };

/** `safeParse`, for which an integer is the same whether it is a BigInt or, as JSON gave it, a number or long digits. */
export function checkExactly<T>(schema: z.ZodType<T>, value: unknown): z.ZodSafeParseResult<T> {
  const result = schema.safeParse(value, WITH_INPUT);
  const converted = result.error && withWantedIntegers(value, result.error.issues);
  return converted ? schema.safeParse(converted.value, WITH_INPUT) : result;
}

/** The same for a schema that may have asynchronous checks. */
export async function checkExactlyAsync<T>(schema: z.ZodType<T>, value: unknown): Promise<z.ZodSafeParseResult<T>> {
  const result = await schema.safeParseAsync(value, WITH_INPUT);
  const converted = result.error && withWantedIntegers(value, result.error.issues);
  return converted ? schema.safeParseAsync(converted.value, WITH_INPUT) : result;
}
