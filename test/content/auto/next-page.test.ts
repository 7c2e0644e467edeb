import { expect, test } from 'vitest';
import { page } from '../page.ts';

const SITE = 'https://shop.example';
const a = (href: string, text: string | number, more = '') => `<a href="${href}" ${more}>${text}</a> `;

test.each([
  ['a word', '/lamps', a('?page=2', 'Next'), '/lamps?page=2'],
  ['a word in Japanese', '/lamps', a('/lamps?c=abc', '次へ'), '/lamps?c=abc'],
  ['a cursor', '/lamps?after=a', '<link rel="next" href="?after=b">', '/lamps?after=b'],
  ['numbers alone', '/l/b', `${a('/l/a', 1)}<b>2</b> ${a('/l?page=3', 3)}${a('/l?page=4', 4)}`, '/l?page=3'],
  ['Bengali numbers', '/l', `<b>১</b> ${a('?x=b', '২')}${a('?x=c', '৩')}`, '/l?x=b'],
  ['pages counted from 0', '/l', `<b>1</b> ${a('?page=1', 2)}${a('?page=2', 3)}`, '/l?page=1'],
  ['an arrow to the last page', '/l', `<b>1</b> ${a('?p=2', 2)}${a('?p=9', 9)}${a('?p=9', '»')}`, '/l?p=2'],
  [
    'a file for each page',
    '/',
    `<ul class="pager"><li class="next">${a('c/page-2.html', 'next')}</ul>`,
    '/c/page-2.html',
  ],
  ['a base', '/l', `<base href="/x/">${a('l?page=2', 'Weiter')}`, '/x/l?page=2'],
  [
    'a blog that calls its newer posts the next',
    '/page/4/',
    `<p class="nav-previous">${a('/page/5/', 'Older posts')}<p class="nav-next">${a('/page/3/', 'Newer posts')}`,
    '/page/5/',
  ],
  ['the last page', '/l?page=3', `${a('?page=1', 1)}${a('?page=2', 2)}<b>3</b>${a('#', 'Next')}`, null],
  ['a link to itself', '/l?page=3', a('?page=3', 'Next'), null],
  ['the next article', '/one-post', a('/another-post', 'Next', 'rel="next"'), null],
  ['a slide show', '/', `<div class="carousel">${a('?slide=2', 'Next')}</div>`, null],
  ['a script', '/l', a('javascript:go(2)', 'Next'), null],
])('the next page, given %s', (_, path, html, next) => {
  expect(page(html, undefined, SITE + path).nextPage()).toBe(next && SITE + next);
});

test.for([
  '<a href="/list?page=2" data-method="post">Next page</a>',
  '<a href="/list?action=delete&token=a1b2c3d4e5f6">Next page</a>',
  '<a href="/2020/01/01/">1</a><b>2</b><a href="/2020/01/03/">3</a> <a href="/2020/01/04/">4</a>',
])('a link that acts, or a day of a calendar, is no next page: %s', (html) => {
  expect(page(html, undefined, `${SITE}/list`).nextPage()).toBeNull();
});

test("an app's routes lead to its records and its next page", () => {
  const cards = [1, 2, 3].map((n) => `<li><h3><a href="#/item/${n}">Oak lamp ${n}</a></h3><b>$${n}</b>`).join('');
  const app = page(
    `<ul>${cards}</ul><a href="#!">Next page</a><a href="#/list/2">Next page</a>`,
    undefined,
    `${SITE}/`,
  );
  expect([app.records()[0]?.url, app.nextPage()]).toEqual([`${SITE}/#/item/1`, `${SITE}/#/list/2`]);
});
