import { existsSync } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { UsageError } from '../../base/errors.ts';
import { Response } from '../../spider/response/response.ts';
import type { Page } from '../../testing/page.ts';
import { loadPage } from '../../testing/saved-page.ts';

const XML_FILE = /\.(?:xml|rss|atom|rdf|svg)$/i;

function toResponse(page: Page, isXml = false): Response {
  const headers = page.headers ?? (isXml ? { 'content-type': 'application/xml' } : undefined);
  return new Response({ url: page.url ?? 'about:blank' }, { ...page, headers });
}

/** The page at a URL, in a file, or on stdin. */
export async function loadSource(source: string, settings: readonly string[]): Promise<Response> {
  if (source === '-') return toResponse({ body: await buffer(process.stdin) });
  const file = source.startsWith('file://') ? new URL(source) : source;
  if (existsSync(file)) return toResponse(loadPage(file), XML_FILE.test(source));
  if (/^(?!file:)[a-z]+:\/\//i.test(source))
    return (await import('./visit.ts')).downloadPage(source, { set: settings });
  throw new UsageError(`There is no file ${source}. If it is a URL, start it with https:// or http://.`);
}
