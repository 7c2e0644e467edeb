import { defineItem, defineSpider, LinkExtractor, z } from 'dragline';
import { runSpider } from 'dragline/testing';
import { expect, test } from 'vitest';
import { page } from '../support/site.ts';

const Seen = defineItem('seen', { what: z.string() });
const links = (allow: RegExp) => new LinkExtractor({ allow });
const path = (url: string) => new URL(url).pathname;
const site = {
  '/': page('Home', '/list', '/item/1', '/item/gone'),
  '/list': page('List', '/item/2', '/'),
  '/item/1': page('One', '/item/3'),
  '/item/2': page('Two'),
  '/item/3': page('Three'),
};

async function run(rules: any[], callbacks: object = {}, options = {}) {
  const note = (name: string) =>
    function* (response: any, cbKwargs: any) {
      yield Seen({ what: `${name} ${path(response.url)}${cbKwargs ? ` ${cbKwargs.tag}` : ''}` });
    };
  const spider = defineSpider({
    name: 'rules',
    startUrls: ['https://a.example/'],
    items: [Seen],
    rules,
    callbacks: { parse: note('parse'), other: note('other'), ...callbacks },
    errbacks: { missing: ({ request, reason }) => [Seen({ what: `${reason} ${path(request.url)}` })] },
  });
  const result = await runSpider(spider, site, options);
  const seen = result.items(Seen).map(({ what }) => what);
  return { ...result, seen: seen.sort(), paths: result.requests.map(({ url }) => path(url!)) };
}

test('a rule follows by default only if it has no callback, and the start page does not go to parse', async () => {
  const { seen } = await run([{ linkExtractor: links(/list/) }, { linkExtractor: links(/item/), callback: 'parse' }]);
  expect(seen).toEqual(['parse /item/1', 'parse /item/2']);
});

test('follow overrides the default either way', async () => {
  const { seen, paths } = await run([
    { linkExtractor: links(/list/), follow: false },
    { linkExtractor: links(/item/), callback: 'parse', follow: true },
  ]);
  expect(seen).toEqual(['parse /item/1', 'parse /item/3']);
  expect(paths).toContain('/list');
});

test('the first rule that matches wins, with its cbKwargs and errback', async () => {
  const { seen } = await run([
    { linkExtractor: links(/item/), callback: 'other', cbKwargs: { tag: 'x' }, errback: 'missing', dontFilter: true },
    { callback: 'parse' },
  ]);
  expect(seen).toEqual(['http 404 /item/gone', 'other /item/1 x', 'parse /list']);
});

test('a link that processLinks leaves out goes to a later rule, and one that processRequest drops does not', async () => {
  const { seen } = await run([
    {
      callback: 'other',
      processLinks: (found: any[]) => found.filter(({ url }) => url.includes('item')),
      processRequest: (request: any, _: any, link: any) =>
        request.url.endsWith('/1')
          ? undefined
          : { ...request, url: 'https://a.example/item/2', cbKwargs: { tag: link.text } },
    },
    { callback: 'parse' },
  ]);
  expect(seen).toEqual(['other /item/2 link', 'parse /list']);
});

test('parseStartUrl gets a seeded page once, though pages link back to it', async () => {
  const parseStartUrl = (response: any) => [Seen({ what: `start ${path(response.url)}` })];
  const { seen, paths } = await run([{}], { parseStartUrl }, { urls: ['https://a.example/list'] });
  expect(seen).toEqual(['start /list']);
  expect(paths).toEqual(['/', '/item/1', '/item/2', '/item/3', '/item/gone', '/list']);
});

test('CRAWLSPIDER_FOLLOW_LINKS switches the rules off', async () => {
  expect((await run([{}], {}, { settings: { crawlspiderFollowLinks: false } })).paths).toEqual(['/']);
});

test("a callback's error fails its page, whose links are still followed", async () => {
  const parseStartUrl = () => {
    throw new Error('no title');
  };
  const { requests, seen } = await run([{ linkExtractor: links(/list/), callback: 'parse' }], { parseStartUrl });
  expect(requests[0]).toMatchObject({ outcome: 'failed', error: expect.stringContaining('no title') });
  expect(seen).toEqual(['parse /list']);
});

test("a rule takes a user's own extractor", async () => {
  const extractLinks = () => [{ url: 'https://a.example/item/3', text: '', fragment: '', nofollow: false }];
  expect((await run([{ linkExtractor: { extractLinks }, callback: 'parse' }])).seen).toEqual(['parse /item/3']);
});
