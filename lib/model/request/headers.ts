import { unescape } from 'node:querystring';
import { merged } from '../../base/merged.ts';
import { RequestError } from './errors.ts';
import type { Request } from './request.ts';

type Headers = NonNullable<Request['headers']>;

/** Marks an answer whose body was cut short. As a header, it crosses queues and archives with the page. */
export const TRUNCATED_HEADER = 'dragline-truncated';

/** A request's header, whatever the case of its name there. `name` is in lower case. */
export function headerOf({ headers }: Request, name: string): Headers[string] | undefined {
  for (const key in headers) if (key.length === name.length && key.toLowerCase() === name) return headers[key];
  return undefined;
}

/** Adds a header unless the request has its own. */
export function withDefaultHeader(request: Request, name: string, value: string): Request {
  if (headerOf(request, name.toLowerCase()) !== undefined) return request;
  return merged(request, { headers: merged(request.headers, { [name]: value }) });
}

export function withoutHeaders(request: Request, isDropped: (name: string) => boolean): Request {
  if (!request.headers) return request;
  return {
    ...request,
    headers: Object.fromEntries(Object.entries(request.headers).filter(([name]) => !isDropped(name))),
  };
}

/** Text as a header holds it: its UTF-8 bytes, one character each. */
export function headerBytes(text: string): string {
  return Buffer.from(text).toString('latin1');
}

export function basicAuth(username: string, password: string): string {
  return `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;
}

/** The header value for the credentials in a URL, if it has any. */
export function basicAuthOf({ username, password }: URL): string | undefined {
  return username || password ? basicAuth(unescape(username), unescape(password)) : undefined;
}

/** `name=value`. Text that would end the cookie and start another is refused. */
export function cookiePair(name: string, value: string): string {
  if (/[;=\s]/.test(name) || /[;\r\n]/.test(value)) {
    throw new RequestError(
      'bad request',
      `The cookie ${JSON.stringify(name.slice(0, 100))} holds a separator. Escape it, as with encodeURIComponent.`,
    );
  }
  return headerBytes(`${name}=${value}`);
}
