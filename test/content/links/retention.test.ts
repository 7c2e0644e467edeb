import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, test } from 'vitest';
import { Cache } from '../../../lib/base/collections.ts';
import { Tally } from '../../../lib/state/counters.ts';
import { Document } from '../../../lib/content/links/document.ts';

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc') as () => void;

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
