import { hash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { createInterface } from 'node:readline';
import { Response } from '../../dist/lib/index.js';

export function responseOf(url, html) {
  return new Response({ url }, { body: html, headers: { 'content-type': 'text/html; charset=utf-8' } });
}

/**
 * Labelled pages, a JSON object a line: `url`, `kind`, `html`, and the answers `text`, `title`, `author` and `published`.
 * Each gets a `half`. It goes by the site, so that no template is in both.
 */
export async function* readPages(file) {
  if (!file) throw new Error('Give the path of a file of labelled pages.');
  for await (const line of createInterface({ input: createReadStream(file) })) {
    const page = JSON.parse(line);
    const site = URL.parse(page.url)?.hostname.replace(/^www\./, '') ?? page.id;
    const half = hash('sha1', site, 'buffer')[0] & 1 ? 'held out' : 'tuning';
    yield { ...page, url: URL.canParse(page.url) ? page.url : 'https://example.com/', half };
  }
}
