import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { UsageError } from '../../lib/base/errors.ts';
import { planCrawl } from '../../lib/cli/crawl/local-plan.ts';
import type { CrawlOrder } from '../../lib/cli/crawl/thread-messages.ts';
import { enterFolder, spiderSource } from './run.ts';

const target = 'https://books.example/';
const to = (path: string): CrawlOrder => ({ target, outputs: { output: [path], 'overwrite-output': [] } });

test.each<[CrawlOrder, string]>([
  [{ target: 'example.com' }, '"example.com" has no scheme. Start it with https://'],
  [{ target: 'localhost:8000/app.js' }, 'has no scheme'],
  [{ target: 'ftp://example.com/' }, 'is not an http or https URL'],
  [{ target: 'boks' }, 'Unknown spider boks. Did you mean books?'],
  [{ target: 'magazines' }, 'The spiders in spiders/ are: books.'],
  [{ target: 'spiders/boks.ts' }, 'There is no file spiders/boks.ts'],
  [{ target: 'urls.txt' }, 'use "dragline seed"'],
  [{ target: 'broken.ts' }, 'broken.ts:2:7: '],
  [{ target: 'site' }, 'Spider site has nowhere to start. Give a URL'],
  [{ target: 'books' }, 'Spider books has nowhere to start. Give it startUrls'],
  [{ target: 'by-argument.ts' }, 'Its start URLs come from its arguments: give -a start=…'],
  [{ target: 'unexported' }, 'spiders/unexported.ts has no spider. End it with "export default'],
  [{ target: 'needy.ts' }, `Cannot find package 'not-installed'. Check the name, or add the package`],
  [{ target: 'books', args: ['gnre=x'] }, 'Did you mean genre?'],
  [{ target: 'books', args: ['genre'] }, '-a takes name=value'],
  [{ target, settings: ['DEPTH_LIMT=1'] }, 'Did you mean DEPTH_LIMIT?'],
  [{ target, settings: ['DEPTH_LIMIT=deep'] }, 'DEPTH_LIMIT cannot be "deep"'],
  [{ target, crawl: '../up' }, 'cannot name a crawl'],
  [{ crawl: 'lost' }, 'Nothing has been crawled in this folder.'],
  [to('out.txt'), '.jsonl'],
  [to('urls.txt/out.csv'), 'Cannot write urls.txt/out.csv'],
  [to('other.csv'), 'other.csv does not have the columns url,status,title'],
  [to('folder.csv'), 'Cannot write folder.csv'],
])('%j is refused before anything is written', async (order, message) => {
  const folder = enterFolder({
    'spiders/books.ts': spiderSource('args: { genre: z.string().optional() },'),
    'spiders/unexported.ts': 'export const spider = {};',
    'by-argument.ts': spiderSource(
      'args: { start: z.url().optional() }, startUrls: ({ start }) => (start ? [start] : []),',
    ),
    'needy.ts': `import 'not-installed';`,
    'broken.ts': '\nconst = 1;',
    'urls.txt': '',
    'other.csv': 'name\r\nEmma\r\n',
    'folder.csv/file': '',
  });
  const before = readdirSync(folder);
  const error = await planCrawl(order, undefined).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(UsageError);
  expect(error.message).toContain(message);
  expect(readdirSync(folder)).toEqual(before);
});

test("a file's name is told apart from its spider's", async () => {
  enterFolder({ 'spiders/shop.ts': spiderSource('') });
  await expect(planCrawl({ target: 'shop' }, undefined)).rejects.toThrow('in spiders/shop.ts is named books, not shop');
});

test('sitemaps alone are somewhere to start', async () => {
  enterFolder({ 'books.ts': spiderSource(`sitemapUrls: ['https://books.example/sitemap.xml'],`) });
  expect(await planCrawl({ target: 'books.ts' }, undefined)).toMatchObject({ isNew: true, seed: { spider: 'books' } });
});
