import { expect, test } from 'vitest';
import { robotsRules } from '../../../lib/content/links/robots-tags.ts';
import { answer } from '../../download/http/client.ts';
import { crawl } from '../../support/crawl.ts';
import { page, serve } from '../../support/site.ts';

test('nofollow and noindex are obeyed only when the setting asks', async () => {
  const { origin } = await serve({
    '/': `${page('home', '/meta', '/header', '/unlisted', '/other', '/twice')}
      <a rel="ugc NoFollow" href="/rel#a"></a><a rel=nofollow href="/twice"></a>`,
    '/meta': `<META NAME="Robots" CONTENT="index,NOFOLLOW">${page('meta', '/1')}`,
    '/header': answer(200, { 'content-type': 'text/html', 'x-robots-tag': 'dragline: none' }, page('header', '/2')),
    '/unlisted': `<meta name=dragline content=noindex>${page('unlisted', '/3')}`,
    '/other': `<meta name=otherbot content=none><!-- <meta name=robots content=none> -->${page('other', '/4')}`,
    ...Object.fromEntries(['1', '2', '3', '4', 'rel', 'twice'].map((name) => [`/${name}`, page(name)])),
  });
  const titles = async ({ rows }: any) => (await rows('pages')).map(({ title }) => title).sort();
  expect(await titles(await crawl(`${origin}/`))).toHaveLength(11);
  const obedient = await crawl(`${origin}/`, { settings: { robotsTagsObey: true } });
  expect(await titles(obedient)).toEqual(['3', '4', 'home', 'meta', 'other', 'twice']);
  expect(obedient.stats).toMatchObject({ 'dropped/nofollow': 3, 'dropped/noindex': 2 });
});

test.for([
  ['noindex nofollow', true, true],
  ['otherbot: noindex, nofollow', false, false],
  ['noindex, otherbot: nofollow', true, false],
  ['otherbot: noindex, Dragline: nofollow', false, true],
  ['max-image-preview: none, nofollow', false, true],
  ['unavailable_after: Friday, 25 Jun 2010 15:00:00 PST, noindex', true, false],
] as const)('the header %j', ([header, noindex, nofollow]) => {
  expect(robotsRules(header, undefined, 'dragline')).toEqual({ noindex, nofollow });
});
