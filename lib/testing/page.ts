import type { StoredFile } from '../model/files/file.ts';
import type { ResponseInit } from '../spider/response/response.ts';

/** A server's answer, written in a test or read by `loadPage`. */
export interface Page {
  readonly url?: string;
  /** Defaults to 200. */
  readonly status?: number;
  /** The content type defaults to HTML, or to XML for a body that starts as XML does. */
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: string | Uint8Array;
  /** For `runCallback` on a download's callback: its `response.file`. */
  readonly file?: StoredFile;
}

/** A page with its headers as a download gives them. A body that was written as text is in UTF-8. */
export function responseInit(given: Page | string): ResponseInit {
  const { url, status, headers = {}, body = '', file } = typeof given === 'string' ? { body: given } : given;
  const isXml = /^\s*<(?:\?xml|rss|feed|urlset|sitemapindex)\b/.test(Buffer.from(body.slice(0, 200)).toString());
  const type = `${isXml ? 'application/xml' : 'text/html'}${typeof body === 'string' ? '; charset=utf-8' : ''}`;
  const named = Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value]);
  return { url, status, body, file, headers: { 'content-type': type, ...Object.fromEntries(named) } };
}
