import { defineBase, defineItem, defineSpider, drop, extendSpider, type Response, z } from 'dragline';
import { runCallback, runSpider } from 'dragline/testing';
import { expect, test } from 'vitest';
import bakery from '../../../spiders/stores/bakery.ts';
import chemist from '../../../spiders/stores/chemist.ts';
import garage from '../../../spiders/stores/garage.ts';
import { Store } from '../../../spiders/stores/locator.ts';

const Note = defineItem('notes', { text: z.string() });
const Other = defineItem('others', { text: z.string() });
const tagged = (tag: string) => (item: any) => Note({ text: item.data.text + tag });
const [a, b] = [tagged('a'), tagged('b')];

const base = defineBase({
  params: { host: z.string(), greeting: z.string().default('hello') },
  startUrls: (_, { host }) => [`https://${host}/`],
  items: [Note],
  settings: { depthLimit: 7, retryTimes: 5 },
  hooks: {
    textOf(response: Response): string {
      return `${this.params.greeting} ${response.text}`;
    },
  },
  callbacks: {
    async parse(response) {
      return [Note({ text: this.hooks.textOf(response) })];
    },
  },
});
const params = { host: 'one.test' };

test('each layer can call the one under it, and the base calls the last override of a hook', async () => {
  const middle = defineBase(base, {
    hooks: {
      textOf(response) {
        return `(${this.super.textOf(response)})`;
      },
    },
    callbacks: {
      async *parse(response) {
        yield Note({ text: 'middle' });
        yield* this.super.parse(response);
      },
    },
  });
  const child = extendSpider(middle, {
    name: 'child',
    params,
    items: [Other],
    hooks: {
      textOf(response) {
        return `[${this.super.textOf(response)}]`;
      },
    },
    callbacks: {
      async *parse(response) {
        await Promise.resolve();
        yield* this.super.parse(response);
        yield Other({ text: response.url });
      },
    },
  });
  const { items } = await runSpider(child, { '/': 'page' });
  expect(items()).toEqual([{ text: 'middle' }, { text: '[(hello page)]' }, { text: 'https://one.test/' }]);
});

test("a spider's child keeps the values that it does not give again, and leaves its parent as it was", async () => {
  const parent = extendSpider(base, { name: 'parent', params: { ...params, greeting: 'hi' } });
  const child = extendSpider(parent, {
    name: 'child',
    params: { host: 'two.test' },
    settings: { RETRY_TIMES: 1 } as {},
  });
  const site = (request: { url: string }) => request.url;
  expect((await runSpider(child, site)).items()).toEqual([{ text: 'hi https://two.test/' }]);
  expect((await runSpider(parent, site)).items()).toEqual([{ text: 'hi https://one.test/' }]);
  expect(child.settings).toEqual({ depthLimit: 7, retryTimes: 1 });
});

test('a plain spider can be extended, and an original that gives nothing can be yielded from', async () => {
  const plain = defineSpider({
    name: 'plain',
    items: [Note],
    startUrls: ['https://one.test/'],
    callbacks: { parse() {} },
  });
  const child = extendSpider(plain, {
    name: 'child',
    async *startRequests() {
      yield* this.super.startRequests();
      yield this.request('https://one.test/more', 'parse');
    },
    callbacks: {
      async *parse(response) {
        yield* this.super.parse(response);
        yield Note({ text: response.url });
      },
    },
  });
  expect((await runSpider(child, () => '')).items()).toHaveLength(2);
});

test("a child's callback is told when its time has run out", async () => {
  let signal: AbortSignal | undefined;
  const child = extendSpider(base, {
    name: 'child',
    params,
    callbacks: {
      async parse() {
        signal = this.signal;
        await new Promise(() => {});
      },
    },
  });
  const { requests } = await runSpider(child, { '/': '' }, { settings: { callbackTimeout: 0.5 } });
  expect([requests[0]!.reason, signal!.aborted]).toEqual(['callback timeout', true]);
});

test.each([
  [[], 'abc'],
  [[tagged('d')], 'abcd'],
  [[{ disable: a }], 'bc'],
  [[{ disable: b }, a], 'ca'],
])("pipelines run from the project's to the spider's, which can move or disable one: %#", async (pipelines, tags) => {
  const child = extendSpider(defineBase(base, { pipelines: [tagged('c')] }), { name: 'child', params, pipelines });
  const { items } = await runSpider(child, { '/': '' }, { config: { pipelines: [a, b] } });
  expect(items()).toEqual([{ text: `hello ${tags}` }]);
});

test("the project's middleware is outside the spider's, and can be switched off", async () => {
  const mark = (tag: string) => async (request: any, next: any) => {
    const response = await next(request);
    return response.replace({ body: response.text + tag });
  };
  const [kept, unwanted, skipAll] = [mark('1'), mark('2'), () => []];
  const child = extendSpider(base, {
    name: 'child',
    params,
    middleware: [mark('3'), { disable: unwanted }],
    spiderMiddleware: [{ disable: skipAll }],
  });
  const config = { middleware: [kept, { before: 'retry' as const, use: unwanted }], spiderMiddleware: [skipAll] };
  expect((await runSpider(child, { '/': '' }, { config })).items()).toEqual([{ text: 'hello 31' }]);
  expect((await runCallback(child, 'parse', '', { config })).items()).toEqual([{ text: 'hello ' }]);
});

test.each([
  [{ name: 'x' }, 'Spider x has bad params: host: Invalid input'],
  [
    { name: 'x', params: { ...params, greting: '' } },
    'the parameter "greting", which its base does not have. Did you mean greeting?',
  ],
  [
    { name: 'x', params, hooks: { textof() {} } },
    'the hook "textof", which its base does not have. Did you mean textOf?',
  ],
  [{ name: 'x', params, start_urls: [] }, 'Spider x has no option "start_urls". Did you mean startUrls?'],
  [{ name: 'x', params, callbacks: { textOf() {} } }, 'both a hook and a callback named textOf'],
  [{ name: 'x', params, rules: [{ callback: 'prase' }] }, 'needs the callback "prase"'],
  [{ name: 'x', params, pipelines: [{ disable: 'a' }, drop] }, '{ disable } with the pipeline itself'],
  [{ params }, 'A spider needs "name"'],
])('a mistake that the compiler was not asked about is refused: %#', (options, message) => {
  expect(() => extendSpider(base, options as any)).toThrow(message);
});

test('the spiders on the store locator', async () => {
  const place = (id: number) => ({ id, title: `Shop ${id}`, position: [51, 0] });
  const api = ({ url, headers }: any) => {
    const { pathname, search } = new URL(url);
    if (/\d$/.test(pathname)) return `<p class="hours">9-${pathname.at(-1)}</p>`;
    if (!headers.Accept?.startsWith('application/json')) return '<stores/>';
    return JSON.stringify(search === '?page=2' ? { results: [place(6)] } : { results: [place(5)], next: '?page=2' });
  };
  const found = async (spider: typeof bakery | typeof garage) =>
    (await runSpider(spider, api))
      .items(Store)
      .map(({ brand, ref, hours = '' }) => `${brand} ${ref} ${hours}`.trim())
      .sort();
  expect(await found(bakery)).toEqual(['Daily Bread 5', 'Daily Bread 6']);
  expect(await found(chemist)).toEqual(['Green Cross 5', 'Green Cross 6']);
  expect(await found(garage)).toEqual(['Quick Fit 5 9-5', 'Quick Fit 6 9-6']);
});
