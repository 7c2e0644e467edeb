import { existsSync } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { Response } from '../spider/response.ts';
import { loadPage, type Page } from '../testing/saved-page.ts';

const XML_FILE = /\.(?:xml|rss|atom|rdf|svg)$/i;

function toResponse(page: Page, isXml = false): Response {
  const headers = page.headers ?? (isXml ? { 'content-type': 'application/xml' } : undefined);
  return new Response({ url: page.url ?? 'about:blank' }, { ...page, headers });
}

/** The page at a URL, in a file, or on stdin. */
export async function loadSource(source: string, settings: readonly string[]): Promise<Response> {
  if (source === '-') return toResponse({ body: await buffer(process.stdin) });
  const isUrl = /^(?!file:)[a-z]+:\/\/|^www\./i.test(source) && !existsSync(source);
  if (isUrl) return (await import('./visit.ts')).downloadPage(source, { set: settings });
  return toResponse(loadPage(source.startsWith('file://') ? new URL(source) : source), XML_FILE.test(source));
}
