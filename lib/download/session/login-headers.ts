import { z } from 'zod';
import { describeIssues } from '../../base/errors.ts';
import { isPlainObject } from '../../base/json.ts';
import { withDefaultHeader } from '../../model/request/headers.ts';
import type { Request } from '../../model/request/request.ts';
import { isHostPattern, matchHosts } from '../../model/web/host-patterns.ts';

/** The headers that a login gave, and where they may go. */
export interface LoginHeaders {
  readonly headers: Readonly<Record<string, string>>;
  /** Those that `logIn` asked for. */
  readonly origins: readonly string[];
  /** Patterns that take the place of `origins`. */
  readonly hosts?: readonly string[];
}

/** Far above what servers take, and far under a ledger entry. */
const MAX_BYTES = 64 * 1024;

const resultSchema = z.strictObject({
  headers: z
    .record(z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/), z.string().regex(/^[^\r\n\0]*$/, 'it holds a line break'))
    .refine((headers) => JSON.stringify(headers).length <= MAX_BYTES, `they take over ${MAX_BYTES} bytes`),
  hosts: z.array(z.string().refine(isHostPattern, 'expected a host, host:port or *.domain')).optional(),
});

/** Reads what `logIn` returned. Anything without `headers`, such as the response that it fetched last, is no result. */
export function loginHeadersOf(result: unknown, origins: readonly string[]): LoginHeaders | undefined {
  if (!isPlainObject(result)) return undefined;
  if (!('headers' in result)) {
    if (!Object.keys(result).some((name) => /^authorization$/i.test(name))) return undefined;
    throw new TypeError('logIn must return its headers as { headers: { Authorization: … } }.');
  }
  const { data, error } = resultSchema.safeParse(result);
  if (error) throw new TypeError(`logIn returned bad ${describeIssues(error.issues)}.`);
  if (!data.hosts && origins.length === 0)
    throw new TypeError('logIn fetched nothing, so it must say where its headers go: { headers, hosts: [ … ] }.');
  return { ...data, origins };
}

/** The request with the login's headers, if it is for one of the login's hosts. A token got over TLS is sent only so. */
export function withLoginHeaders(request: Request, login: LoginHeaders | undefined): Request {
  if (!login) return request;
  const { headers, origins, hosts } = login;
  const url = new URL(request.url);
  const mayBePlain = origins.length === 0 || origins.some((origin) => origin.startsWith('http:'));
  const isOwn = hosts
    ? matchHosts(hosts)(url) && (url.protocol === 'https:' || mayBePlain)
    : origins.includes(url.origin);
  if (!isOwn) return request;
  return Object.entries(headers).reduce((result, [name, value]) => withDefaultHeader(result, name, value), request);
}
