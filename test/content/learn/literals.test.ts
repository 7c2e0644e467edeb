import { expect, test } from 'vitest';
import { placeOf } from '../../../lib/cli/repair/literals.ts';

const spider = (before: string, body: string) =>
  `const Item = defineItem('lamps', {}, { key: 'url' });\n${before}\nexport default defineSpider({\n  name: 'lamps',\n  callbacks: { *parse(response) {\n${body}\n} } });`;
const SELECTORS = `{ price: 'a[title="}"]', name: 'h1', key: ['.key'] }`;

test.each([
  ['in the call', spider('', `response.extract(${SELECTORS});`)],
  ['in a later call', spider('', `response.extract({ other: 'p' });\nresponse.extract(${SELECTORS});`)],
  ['in a constant', spider(`const FIELDS = ${SELECTORS} as const;`, 'response.extract(FIELDS);')],
  ['in a typed constant', spider(`const FIELDS: Fields = ${SELECTORS};`, 'response.extract(FIELDS);')],
  ['in a property', spider(`const all = { lamp: ${SELECTORS} };`, 'response.extract(all.lamp);')],
])("a repair finds a selector %s, and not the spider's name or the item's key", (_, source) => {
  expect(['name', 'key', 'price'].map((field) => placeOf(source, field)?.query)).toEqual([
    'h1',
    '.key',
    'a[title="}"]',
  ]);
});

test("a field that has no selector is not given the spider's name", () => {
  expect(placeOf(spider(`const FIELDS = { price: 'b' };`, 'response.extract(FIELDS);'), 'name')).toBeUndefined();
});
