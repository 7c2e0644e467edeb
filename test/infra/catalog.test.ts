import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { defineItem, z } from 'dragline';
import { expect, test } from 'vitest';
import { withEarlierTables } from '../../infra/parts/table-history.ts';
import { glueTables } from '../../lib/results/sql/glue.ts';
import { tablesOf } from '../../lib/results/tables/tables.ts';
import { tempFolder } from '../support/folder.ts';

function project() {
  const file = join(tempFolder(), 'tables.json');
  const synthesize = (table: string, fields: z.ZodRawShape, crawler = 'shop') => {
    const tables = withEarlierTables(crawler, tablesOf([{ name: 'books', items: [defineItem(table, fields)] }]), file);
    const inputs = glueTables(tables, { database: 'db', location: 's3://b/' });
    return (view: string) => inputs.find(({ Name }) => Name === view)?.StorageDescriptor.Columns.slice(0, 2);
  };
  return { file, synthesize };
}

test('a stack keeps the tables, columns and widest types that it has had, and another crawler has its own', () => {
  const { synthesize } = project();
  synthesize('books', { price: z.number(), note: z.string() });
  const kept = [
    { Name: 'price', Type: 'double' },
    { Name: 'note', Type: 'string' },
  ];
  expect(synthesize('books', { price: z.int() })('books_raw')).toEqual(kept);
  expect(synthesize('novels', { price: z.int() })('books')).toEqual(kept);
  expect(synthesize('novels', { price: z.string() }, 'other')('books')).toBeUndefined();
});

test('a type that earlier rows do not fit is refused at synthesis, and so is a damaged record', () => {
  const { file, synthesize } = project();
  synthesize('books', { price: z.string() });
  const record = readFileSync(file, 'utf8');
  expect(() => synthesize('books', { price: z.number() })).toThrow(/books\.price is now float.*remove books from/);
  expect(readFileSync(file, 'utf8')).toBe(record);
  writeFileSync(file, `<<<<<<< ours\n${record}`);
  expect(() => synthesize('books', { price: z.string() })).toThrow('tables.json is damaged');
});
