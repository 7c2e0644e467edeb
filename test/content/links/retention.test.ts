import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, test } from 'vitest';
import { Cache } from '../../../lib/base/collections.ts';
import { Tally } from '../../../lib/state/counters.ts';
import { Document } from '../../../lib/content/links/document.ts';
import type { Response } from '../../../lib/index.ts';
import { page as respond } from '../page.ts';

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc') as (options?: { type: 'minor' }) => void;

const PAGES = 100;
const PAGE_BYTES = 500_000;
const [cache, tally] = [new Cache<number>(PAGES), new Tally()];

function heapUsed(): number {
  collectGarbage();
  return process.memoryUsage().heapUsed;
}

test.each<[string, (page: Document, href: string) => unknown]>([
  ['a link that was resolved', (page, href) => page.resolve(href)],
  ['a key in a cache', (_, href) => cache.set(href, 1)],
  ['a value in a query', (page, href) => page.root.xpath(`//a[@href="${href}"]`)],
  ["a counter's name", (_, href) => [tally.inc(href), tally.inc(href)]],
])('%s does not keep its page in memory', (name, use) => {
  const before = heapUsed();
  for (let n = 0; n < PAGES; n++) {
    const html = Buffer.from(`<a href="/${name}/${n}.html">${'x'.repeat(PAGE_BYTES)}`);
    const page = new Document('http://site.test/', html, 'utf-8', 'html');
    use(page, page.skim().hrefs[0]!);
  }
  expect((heapUsed() - before) / PAGE_BYTES).toBeLessThan(PAGES / 10);
});

// What outlives the young generation is copied twice and then marked, which was a quarter of a crawl's CPU time.
test.each<[string, (response: Response) => unknown]>([
  ['a query', (response) => response.css('p:nth-child(2), p:first-child').getAll()],
  ['its content', (response) => response.content()],
  ['its content less a part', (response) => response.content({ drop: 'h1' })],
  ['its data', (response) => response.structuredData()],
])('a page is freed without a full collection after %s was read', (_, use) => {
  const html = `<h1>Title</h1><p>Text<sup><a href="#n">1</a></sup><p id="n">Note</p><script>${'x'.repeat(50_000)}</script>`;
  use(respond(html));
  const before = heapUsed();
  for (let n = 0; n < PAGES; n++) {
    use(respond(html));
    collectGarbage({ type: 'minor' });
  }
  expect((process.memoryUsage().heapUsed - before) / html.length).toBeLessThan(PAGES / 2);
});
