import { runSpider } from 'dragline/testing';
import { expect, test } from 'vitest';
import spider from '../spiders/headings.ts';

test('it stores the heading of each page on the site', async () => {
  const site = {
    '/': '<h1>Home</h1> <a href="/about">About</a> <a href="https://elsewhere.example/">Away</a>',
    '/about': '<h1>About us</h1>',
  };
  const { items } = await runSpider(spider, site, { args: { start: 'https://shop.example/' } });
  expect(items()).toEqual([
    { url: 'https://shop.example/', text: 'Home' },
    { url: 'https://shop.example/about', text: 'About us' },
  ]);
});
