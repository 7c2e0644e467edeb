import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import { type AnyItemType, defineItem } from '../../../lib/model/item.ts';
import { storedJson } from '../../../lib/results/export/stored-json.ts';
import { jsonText } from '../../../lib/results/export/text.ts';
import { fromRaw, toRaw } from '../../../lib/results/files/json-line.ts';
import { columnsOf } from '../../../lib/results/tables/columns.ts';
import { toStoredRow } from '../../../lib/results/tables/stored-rows.ts';
import { decodeFields } from '../../../lib/results/tables/values.ts';
import { LATER_THING, LaterThing, Thing, THINGS } from '../tables/every-type.ts';

const FROM = { crawl: 'c', request: 'r', writeId: 'w', fetchedAt: 0, trace: { page: 'p', storedAt: 5 }, firsts: ['a'] };

const fields = {
  text: z.string().nullish(),
  count: z.number().optional(),
  notes: z.array(z.object({ text: z.string().optional(), ok: z.boolean().nullish() })).optional(),
};
const Plain = defineItem('plain', fields);

function exported(declared: AnyItemType, line: string): string {
  return `{${fromRaw(storedJson({ name: 'any', columns: columnsOf(declared), spiders: [] })(toRaw(line)))}`;
}

function expectAsDecoded(declared: AnyItemType, stored: AnyItemType, data: unknown): void {
  const { line } = toStoredRow(stored, data, FROM);
  expect(exported(declared, line)).toBe(jsonText(decodeFields(columnsOf(declared), JSON.parse(line))));
}

test('a line gives the JSON of its decoded row, under its own declaration or another', () => {
  for (const declared of [Thing, LaterThing]) {
    for (const thing of THINGS) expectAsDecoded(declared, Thing, thing);
    expectAsDecoded(declared, LaterThing, LATER_THING);
    for (const one of [{ seenAt: new Date(0) }, { updated_at: '2026-01-01T00:00Z' }, { big: 1n }, { extra: [1] }])
      expectAsDecoded(declared, Thing, { id: 1, text: '', ...one });
  }
  const others = [
    defineItem('plain', { count: fields.count, text: fields.text, notes: fields.notes }),
    defineItem('plain', { text: fields.text, notes: z.array(z.object({ ok: z.boolean() })) }),
  ];
  const text = fc.string({ unit: fc.constantFrom('"', '\\', 'u', ',"count":', '}', '\n', '\0', 'é', '\u2028', '🕷') });
  const some = { requiredKeys: [] };
  const notes = fc.array(fc.record({ text, ok: fc.option(fc.boolean()) }, some));
  const count = fc.double({ noNaN: true, noDefaultInfinity: true });
  fc.assert(
    fc.property(fc.record({ text: fc.option(text), count, notes }, some), (data) => {
      for (const declared of [Plain, ...others]) expectAsDecoded(declared, Plain, data);
    }),
  );
});

test('a plain row is not parsed', () => {
  const data = { text: 'é "q"\n', count: -1e21, notes: [{ ok: null }, {}] };
  const parse = vi.spyOn(JSON, 'parse');
  onTestFinished(() => parse.mockRestore());
  const json = exported(Plain, toStoredRow(Plain, data, FROM).line);
  expect([json, parse.mock.calls.length]).toEqual([JSON.stringify(data), 0]);
});

test('a row may have millions of escapes, and a table thousands of columns', () => {
  expectAsDecoded(Plain, Plain, { text: '\n'.repeat(500_000) });
  expectAsDecoded(Plain, Plain, { text: '\n'.repeat(7e6) });
  const names = Array.from({ length: 20_000 }, (_, n) => `field_${n}`);
  const Wide = defineItem('wide', Object.fromEntries(names.map((name) => [name, z.string()])));
  expectAsDecoded(Wide, Wide, Object.fromEntries(names.map((name) => [name, name])));
});
