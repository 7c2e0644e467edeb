import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import { defineItem } from '../../../lib/model/item.ts';
import { columnsOf } from '../../../lib/results/tables/columns.ts';
import { estimateCost, formatDollars } from '../../../lib/results/tables/cost.ts';
import { resultsPrefix } from '../../../lib/results/files/names.ts';
import { glueTables } from '../../../lib/results/sql/glue.ts';
import { sqlType } from '../../../lib/results/sql/dialects.ts';
import { toStoredRow } from '../../../lib/results/tables/stored-rows.ts';
import { InvalidItem, RequestRow, tablesOf } from '../../../lib/results/tables/tables.ts';
import { Thing, THINGS } from './every-type.ts';

const shop = (...items: any[]) => ({ name: 'shop', items });

describe('columns', () => {
  const Tree: any = z.object({
    name: z.string(),
    get children() {
      return z.array(Tree);
    },
  });

  test.each<[string, z.ZodType]>([
    ['string', z.url()],
    ['string', z.enum(['a', 'b']).default('a')],
    ['string', z.union([z.literal('a'), z.string(), z.null()])],
    ['bigint', z.number().int().min(0)],
    ['bigint', z.int32()],
    ['bigint', z.literal([1, 2])],
    ['bigint', z.int64()],
    ['double', z.union([z.int(), z.number()])],
    ['double', z.float32()],
    ['double', z.string().transform(Number).pipe(z.number())],
    ['double', z.preprocess(Number, z.number()).catch(0)],
    ['boolean', z.stringbool()],
    ['date', z.iso.date().nullish()],
    ['timestamp', z.iso.datetime()],
    ['timestamp', z.coerce.date()],
    ['array<array<double>>', z.array(z.array(z.number())).readonly()],
    ['struct<zipcode:string>', z.lazy(() => z.object({ zipCode: z.string() }))],
    ['struct<name:string,children:array<string>>', Tree],
  ])('case %#: gives %s', (expected, field) => {
    expect(sqlType(columnsOf(defineItem('t', { field }))[0]!.type, 'hive')).toBe(expected);
  });

  test.each([z.json(), z.unknown(), z.record(z.string(), z.int()), z.looseObject({}), z.union([z.string(), z.int()])])(
    'case %#: what has no fixed shape is free-form JSON',
    (field) => expect(columnsOf(defineItem('t', { field }))[0]!.type.kind).toBe('json'),
  );

  test.each<[z.ZodRawShape, RegExp]>([
    [{ url: z.string(), URL: z.string() }, /t\.URL clashes with t\.url/],
    [{ a: z.array(z.object({ b: z.int(), B: z.int() })) }, /t\.a\[\]\.B clashes/],
    [{ Crawl_Id: z.string() }, /t\.Crawl_Id clashes with the column crawl_id/],
    [{ 'unit price': z.number() }, /t\.unit price cannot name a column/],
    [{ _col0: z.number() }, /t\._col0 cannot name/],
    [{ tags: z.set(z.string()) }, /t\.tags is a set/],
    [{ price: z.string().transform(Number) }, /t\.price ends in a transform/],
    [{ nothing: z.null() }, /t\.nothing can never have a value/],
    [{ empty: z.object({}) }, /t\.empty is an object with no fields/],
    [{ title: 'string' as any }, /t\.title is not a zod schema/],
    [{}, /t has no fields/],
  ])('case %#: refuses with %s', (fields, message) => {
    expect(() => tablesOf([shop(defineItem('t', fields))])).toThrow(message);
  });
});

describe('tables', () => {
  const books = (fields: z.ZodRawShape) => defineItem('books', fields);
  const first = shop(books({ title: z.string(), price: z.number() }));

  test('two spiders share a table whose columns agree', () => {
    const [table] = tablesOf([
      first,
      { name: 'other', items: [books({ price: z.number().optional(), title: z.url() })] },
    ]);
    expect(table!.spiders).toEqual(['shop', 'other']);
  });

  test.each<[z.ZodRawShape, string]>([
    [{ title: z.string(), price: z.string() }, 'price is float in spider shop and string in spider other'],
    [{ title: z.string() }, 'price is float in spider shop and missing in spider other'],
  ])('case %#: and may not if they differ', (fields, message) => {
    expect(() => tablesOf([first, { name: 'other', items: [books(fields)] }])).toThrow(message);
  });

  test.each(['requests', 'requests_raw', 'books_raw'])('the name %s is taken', (name) => {
    expect(() => tablesOf([first, shop(defineItem(name, { a: z.int() }))])).toThrow(name);
  });

  test('Glue looks for files where they are written, and the view declares the types that it casts to', () => {
    const all = glueTables(tablesOf([shop(Thing)]), { database: 'db', location: 's3://bucket/p/' });
    const [raw, view] = ['dragline_lines_things', 'things'].map((name) => all.find(({ Name }) => Name === name));
    const folder = raw!.Parameters['storage.location.template']!.replace('${crawl_day}', '2026-12-20');
    expect(`s3://bucket/p/${resultsPrefix('things', { id: 'c', startedAt: Date.UTC(2026, 11, 20) })}`).toBe(
      `${folder}c=`,
    );
    const { originalSql, columns, ...rest } = JSON.parse(atob(view!.ViewOriginalText!.split(' ')[3]!));
    expect(rest).toEqual({ catalog: 'awsdatacatalog', schema: 'db' });
    expect(columns.map(({ name }: any) => name)).toEqual(view!.StorageDescriptor.Columns.map(({ Name }) => Name));
    for (const { name, type } of columns) expect(originalSql).toContain(`CAST("${name}" AS ${type})`);
  });

  test.each([
    ['2025-03-10', '2025-03-09,NOW'],
    ['2026-12-25', '2026-12-01,NOW'],
    ['2046-06-01', '2026-12-01,NOW'],
  ])('on %s the days that Athena reads are %s', (today, range) => {
    vi.setSystemTime(today);
    onTestFinished(() => void vi.useRealTimers());
    const [raw] = glueTables(tablesOf([]), { database: 'db', location: 's3://b/' });
    expect(raw!.Parameters['projection.crawl_day.range']).toBe(range);
  });
});

describe('stored rows', () => {
  const from = { crawl: 'c', request: 'r', writeId: 'w', fetchedAt: 0 };
  const line = (fields: object) => toStoredRow(Thing, { id: 1, text: '', ...fields }, from).line;

  test('a line has only the keys that Glue declares, and nothing that a reader could split it on', () => {
    const [raw] = glueTables(tablesOf([shop(Thing)]), { database: 'db', location: 's3://b/' });
    const text = line(THINGS[0]!);
    expect(Object.keys(JSON.parse(text)).sort()).toEqual(raw!.StorageDescriptor.Columns.map(({ Name }) => Name).sort());
    expect(text).not.toMatch(/[\p{Cc}\u2028\uffff]|\\ud[89a-f]/u);
  });

  test.each<[object, string]>([
    [{ id: 1.5 }, 'things.id must be a safe integer, and is 1.5'],
    [{ text: undefined }, 'things.text must be a string, and is undefined'],
    [{ price: '12' }, 'things.price must be a finite number, and is "12"'],
    [{ price: NaN }, 'things.price'],
    [{ big: 2n ** 63n }, 'things.big'],
    [{ day: '2026-02-30' }, 'things.day'],
    [{ seenAt: new Date(NaN) }, 'things.seenAt'],
    [{ seenAt: new Date('+010000-01-01') }, 'things.seenAt'],
    [{ updated_at: 'May 5' }, 'things.updated_at'],
    [{ tags: ['a', {}] }, 'things.tags[1] must be a string, and is an object'],
    [{ order: { from: 'a', lineItems: [{ n: 'x' }] } }, 'things.order.lineItems[0].n'],
    [{ extra: { a: new Map() } }, 'things.extra holds a Map'],
    [{ colour: 'red' }, "things.colour is not one of the item's fields"],
    [{ text: 'é'.repeat(8_000_000) }, 'a row may take 16000000'],
  ])('case %#: what a pipeline spoilt is refused: %s', (fields, message) => {
    expect(() => line(fields)).toThrow(message);
  });

  test('circular JSON is refused', () => {
    const extra: any = {};
    extra.self = extra;
    expect(() => line({ extra })).toThrow(/things\.extra is circular or nested/);
  });

  test('a time with no zone is UTC', () => {
    expect(JSON.parse(line({ updated_at: '2026-07-01T10:00' })).updated_at).toBe('2026-07-01 10:00:00.000');
  });

  test("the system's own rows are stored whatever they hold", () => {
    const request = JSON.parse(
      toStoredRow(RequestRow, { status: 'odd', duration_ms: 1.6, outcome: 'done' }, from).line,
    );
    expect(request).toMatchObject({ duration_ms: 2, outcome: 'done' });
    expect(request).not.toHaveProperty('status');
    expect(toStoredRow(InvalidItem, { reason: '\0'.repeat(3_000_000) }, from).line.length).toBeLessThan(4_000_000);
  });
});

test('a cost is the counted units at their prices, and a local crawl has none', () => {
  const cost = estimateCost({ 'usage/sqs_requests': 2e6, 'usage/s3_puts': 1e5, items: 7 })!;
  expect(cost.lines.map(({ service, dollars }) => [service, formatDollars(dollars)])).toEqual([
    ['SQS', '$0.80'],
    ['S3', '$0.50'],
  ]);
  expect([cost.dollars, 0.001234, 0].map(formatDollars)).toEqual(['$1.30', '$0.0012', '$0.00']);
  expect(estimateCost({ items: 7 })).toBeUndefined();
});
