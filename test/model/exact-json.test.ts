import { defineItem, defineSpider, Response, z } from 'dragline';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseExactly, tidyJson } from '../../lib/model/exact-json.ts';
import { answer, echo } from '../download/http/client.ts';
import { crawl } from '../support/crawl.ts';
import { mutated } from '../support/mutated.ts';
import { serve } from '../support/site.ts';

const ID = '1234567890123456789';
const responseOf = (body: string, type = 'application/json') =>
  new Response({ url: 'http://a.test/' }, { body, headers: { 'content-type': type } });

test('only an integer that a double would round becomes text', () => {
  const body = `[${ID},-9007199254740993,9007199254740991,${ID}.5,1e21,0.${ID},"\\"${ID}",{"${ID}":${ID}}]`;
  const rounded = Number(ID);
  expect(responseOf(body).json()).toEqual([
    ID,
    '-9007199254740993',
    2 ** 53 - 1,
    rounded,
    1e21,
    Number(`0.${ID}`),
    `"${ID}`,
    { [ID]: ID },
  ]);
  for (const bad of [`{${ID}:1}`, `[0${ID}]`]) expect(() => responseOf(bad).json()).toThrow('not JSON');
});

test('a schema gets each integer in the form that it asks for', () => {
  const response = responseOf(`{"a":[${ID},7],"b":${ID},"c":${ID},"d":{"id":${ID}},"e":"12"}`);
  const shape = {
    a: z.array(z.bigint()),
    b: z.string(),
    c: z.number(),
    d: z.union([z.null(), z.object({ id: z.bigint() })]),
  };
  expect(response.json(z.object(shape))).toEqual({ a: [BigInt(ID), 7n], b: ID, c: Number(ID), d: { id: BigInt(ID) } });
  expect(response.json()).toMatchObject({ a: [ID, 7] });
  expect(() => response.json(z.object({ e: z.bigint() }))).toThrow('expected bigint');
  expect(() => response.json(z.object({ b: z.int() }))).toThrow('b: Too big');
});

test('digits survive cbKwargs, meta and a JSON body on their way into a table', async () => {
  const { origin } = await serve({ '/': answer(200, {}, `{"id":${ID}}`), '/echo': echo });
  const Row = defineItem('ids', { big: z.bigint(), converted: z.bigint(), text: z.string(), sent: z.string() });
  const spider = defineSpider({
    name: 'ids',
    startUrls: [origin],
    items: [Row],
    callbacks: {
      *parse(response: any) {
        const { id } = response.json(z.object({ id: z.bigint() }));
        const cbKwargs = { id, raw: response.json().id };
        yield response.follow('/echo', 'echoed', { cbKwargs, meta: { ids: [id] }, json: { id } });
      },
      *echoed(response: any, { id, raw }: any) {
        yield Row({ big: id + 1n, converted: raw, text: response.meta.ids[0], sent: response.json().body });
      },
    },
  });
  expect(await (await crawl(spider)).rows('ids')).toMatchObject([
    { big: '1234567890123456790', converted: ID, text: ID, sent: `{"id":${ID}}` },
  ]);
});

test.for([
  ['control characters', '{"name":"a\x01b",\x0b"url":"http://a.test//*"}'],
  ['comments', '/* {old} */ {"name": /* "x" */ "a b", // it\'s "new"\n "url":"http://a.test//*"} // }'],
  ['last commas', '[{"name":"a b","list":[1,",]",],"url":"http://a.test//*", /* end */ },]'],
  ['CDATA on one line', '//<![CDATA[ {"name":"a\nb","url":"http:\\/\\/a.test//*"}; //]]>'],
  ['HTML comments', '<!-- "SEO" {v1} -->\n{"name":"a b", <!-- note -->\n"url":"http://a.test//*"}'],
  ['an HTML comment around it', '<!-- {"name":"a b",\xa0"url":"http://a.test//*",\x01} -->'],
  ['unknown escapes', '{"name":"a b","note":"it\\\'s C:\\x","url":"http://a.test//*"}'],
])('JSON-LD with %s is read', ([, block]) => {
  const response = responseOf(`<script type="application/ld+json">${block}</script>`, 'text/html');
  expect(response.jsonLd()).toMatchObject([{ name: 'a b', url: 'http://a.test//*' }]);
});

test('JSON-LD objects in a row are all read', () => {
  const response = responseOf('<script type="application/ld+json">{"a":"}{"}\n{"b":2},{"c":3}</script>', 'text/html');
  expect(response.jsonLd()).toEqual([{ a: '}{' }, { b: 2 }, { c: 3 }]);
});

test('a union that can hold an integer exactly does not round it', () => {
  const schema = z.array(z.union([z.number(), z.bigint()]));
  expect(responseOf(`[1,${ID}]`, 'application/json').json(schema)).toEqual([1, BigInt(ID)]);
});

test('damaged JSON is refused exactly when JSON.parse refuses it, and sound JSON is not changed by tidying', () => {
  const sound = fc.tuple(fc.json(), fc.bigInt()).map(([json, big]) => `[${json},${big},{"a":${big}}]`);
  const scraps = ['"', '\\', ':', ',', ']', '/*', '//', '-', '0', '.', 'e', ID];
  const attempt = (parse: (text: string) => unknown, text: string) => {
    try {
      return JSON.stringify(parse(text), (_, value) => (/^-?\d{16,}$/.test(value?.at ? value : '') ? +value : value));
    } catch (error) {
      return (error as Error).name;
    }
  };
  const property = fc.property(mutated(sound, scraps), (text) => {
    const expected = attempt(JSON.parse, text);
    expect(attempt(parseExactly, text)).toBe(expected);
    const tidied = attempt(JSON.parse, tidyJson(text));
    if (expected !== 'SyntaxError') expect(tidied).toBe(expected);
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});

test.for(['"', '"\\', '/*', '<!--', ', ', '1', '1 '])('a megabyte of %j ends', (scrap) => {
  const text = `[${ID} ${scrap.repeat(1_000_000)}`;
  expect(() => parseExactly(text)).toThrow(SyntaxError);
  expect(() => parseExactly(tidyJson(text))).toThrow(SyntaxError);
});
