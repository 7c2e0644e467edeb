import { expect, test } from 'vitest';
import { assertNoneRenders } from '../../infra/parts/rendering.ts';
import { defineSpider, type Response } from '../../lib/index.ts';

const spiderWith = (parts: object) => defineSpider({ name: 'app', items: [], callbacks: { *parse() {} }, ...parts });
const following = {
  *rendered(this: void, response: Response) {
    yield response.follow('/', 'parse', { meta: { a: 1 }, render: { waitFor: 'h1' } });
  },
  *plain(this: void, response: Response) {
    yield response.follow('/', 'parse', { meta: { render: true }, render: false });
  },
};

test.each([
  { render: 'auto' },
  { settings: { render: true } },
  { rules: [{ callback: 'parse', render: true }] },
  { actions: { async accept() {} } },
  { callbacks: { parse: following.rendered } },
])('a stack with no render function refuses a spider with %o', (parts) => {
  expect(() => assertNoneRenders([spiderWith(parts)], undefined)).toThrow(/Spider app renders.*Add render: true/);
});

test("the project's setting counts, and a spider that only mentions rendering does not", () => {
  const spiders = [spiderWith({ callbacks: { parse: following.plain } })];
  expect(() => assertNoneRenders(spiders, undefined)).not.toThrow();
  expect(() => assertNoneRenders(spiders, { render: 'auto' })).toThrow('Add render: true');
});
