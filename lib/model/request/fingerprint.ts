import { sha1 } from '../../base/hash.ts';
import { isPlainObject } from '../../base/json.ts';
import { encodeBody, methodOf } from './encode-body.ts';
import type { Request } from './request.ts';

const UNRESERVED = /[\w.~-]/;

/** RFC 3986 section 6.2.2: escapes in upper case, and none for unreserved characters. */
function normalizeEscapes(text: string): string {
  if (!text.includes('%')) return text;
  return text.replace(/%([\da-f]{2})|%/gi, (escape, hex?: string) => {
    if (hex === undefined) return '%25';
    const character = String.fromCharCode(parseInt(hex, 16));
    return UNRESERVED.test(character) ? character : escape.toUpperCase();
  });
}

/** A query is form data, so `+` is a space and an escape is its byte. Bytes, as the charset is unknown. */
function normalizeQueryPart(text: string): string {
  const escaped = text.replace(/[^\w.~%-]/g, (c) => (c === '+' ? '%20' : `%${c.charCodeAt(0).toString(16)}`));
  return normalizeEscapes(escaped);
}

function isIgnored(name: string, ignored: readonly string[]): boolean {
  const spell = (text: string): string => normalizeQueryPart(encodeURIComponent(text));
  return ignored.some((pattern) =>
    pattern.endsWith('*') ? name.startsWith(spell(pattern.slice(0, -1))) : name === spell(pattern),
  );
}

/** The form under which two spellings of a URL are one: sorted query, no fragment. It is never what is sent. */
export function canonicalUrl(url: string, ignoredParams: readonly string[] = []): string {
  const { protocol, username, password, host, pathname, search } = new URL(url);
  const pairs: string[] = [];
  for (const pair of search ? search.slice(1).split('&') : []) {
    const equals = pair.includes('=') ? pair.indexOf('=') : pair.length;
    const name = normalizeQueryPart(pair.slice(0, equals));
    if (pair && !isIgnored(name, ignoredParams)) pairs.push(`${name}=${normalizeQueryPart(pair.slice(equals + 1))}`);
  }
  const user = username || password ? `${username}:${password}@` : '';
  return `${protocol}//${user}${host}${normalizeEscapes(pathname)}${pairs.length > 0 ? '?' : ''}${pairs.sort().join('&')}`;
}

function sortKeys(_key: string, value: unknown): unknown {
  return isPlainObject(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
}

/**
 * SHA-1 of the method, the canonical URL and the body. Stored ledgers depend on it staying as it is.
 * The order of JSON keys does not count, and a secret counts by its name.
 */
export function fingerprint(request: Request, ignoredParams?: readonly string[]): string {
  const body =
    request.json === undefined ? encodeBody(request)?.bytes : Buffer.from(JSON.stringify(request.json, sortKeys));
  return sha1(methodOf(request), canonicalUrl(request.url, ignoredParams), body?.toString('latin1') ?? '');
}

/** Another cookie jar is another visitor, to whom a URL may show other things. In the default jar it stays as it is. */
export function inJar(print: string, { cookiejar = '' }: Request): string {
  return cookiejar === '' ? print : sha1(print, 'cookiejar', JSON.stringify(cookiejar));
}
