import { gzipSync } from 'node:zlib';
import { csvFeed } from 'dragline';
import { expect, test } from 'vitest';
import { readFeed } from './read-feed.ts';

const CLEAN = 'sku,name,price\n1,"Café, large",2.50\n2,"Say ""hi""\nagain",3\n';
const ROWS = [
  { sku: '1', name: 'Café, large', price: '2.50' },
  { sku: '2', name: 'Say "hi"\nagain', price: '3' },
];
const headers = ['sku', 'name', 'price'];
const withDelimiter = (delimiter: string) => CLEAN.replace(/,(?! )/g, delimiter);
const read = (body: string | Uint8Array, options = {}, type = 'text/csv') =>
  readFeed(csvFeed({ ...options, parseRow: (_, row) => [row] }), body, type);

test.each<[string, string | Uint8Array]>([
  ['nothing odd', CLEAN],
  ['a byte order mark', `\uFEFF${CLEAN}`],
  ['CRLF', CLEAN.replace(/\n(?!again)/g, '\r\n')],
  ['CR', CLEAN.replace(/\n(?!again)/g, '\r')],
  ['blank lines and empty rows', `\n${CLEAN.replace('\n2', '\n\n,,\n  \n2')},,\n`],
  ['semicolons', withDelimiter(';')],
  ['tabs', withDelimiter('\t')],
  ['bars', withDelimiter('|')],
  ['spaces after commas', withDelimiter(', ')],
  ['spaces around cells', CLEAN.replace(/(?<!["\d.])([\d.]+|sku|name|price)/g, ' $1 ')],
  ["Excel's sep line", `sep=;\r\n${withDelimiter(';')}`],
  ['a title', `Price list\n\n${CLEAN}`],
  ['a title padded by a spreadsheet', `Price list,,\n,,\n${CLEAN}`],
  ['a title with a comma over semicolons', `Prices, March\n${withDelimiter(';')}`],
  ['a comma at the end of each row', CLEAN.replace(/\n(?!again)/g, ',\n')],
  ['UTF-16', Buffer.from(`\uFEFF${withDelimiter('\t')}`, 'utf16le')],
  ['gzip', gzipSync(CLEAN)],
])('a file with %s gives the same rows, with or without headers', async (_, body) => {
  expect(await read(body)).toMatchObject({ values: ROWS, error: undefined });
  expect(await read(body, { headers })).toMatchObject({ values: ROWS, error: undefined });
});

test('quotes keep the spaces in a cell', async () => {
  expect((await read('a,b\n" x ", y \n')).values).toEqual([{ a: ' x ', b: 'y' }]);
});

test('headers are found in any order and letter case, among other columns', async () => {
  const { values } = await read('Unit Price,Stock, SKU \n2,9,a\n', { headers: ['sku', 'unitPrice'] });
  expect(values).toEqual([{ sku: 'a', unitPrice: '2' }]);
});

test('headers name the columns of a file that has no header row', async () => {
  expect((await read(CLEAN.replace(/.*\n/, ''), { headers })).values).toEqual(ROWS);
});

test('the delimiter and the quote can be given', async () => {
  expect((await read("a:b\n'1:2':3,4\n", { delimiter: ':', quotechar: "'" })).values).toEqual([{ a: '1:2', b: '3,4' }]);
});

test('decimal commas do not pass for the delimiter', async () => {
  expect((await read('a;b\n1,5;2,5\n3,5;4,5\n')).values[0]).toEqual({ a: '1,5', b: '2,5' });
});

test('a file of one column, a header alone and an empty file are read', async () => {
  expect((await read('name\nAda\nAlan\n')).values).toEqual([{ name: 'Ada' }, { name: 'Alan' }]);
  expect(await read('a,b\n')).toMatchObject({ values: [], error: undefined });
  expect(await read('')).toMatchObject({ values: [], error: undefined });
});

test('another encoding is read if the server or the spider names it, and guessed with a warning if not', async () => {
  const body = Buffer.from(CLEAN, 'latin1');
  expect((await read(body, {}, 'text/csv; charset=iso-8859-1')).values).toEqual(ROWS);
  expect((await read(body, { encoding: 'windows-1252' }, 'text/csv; charset=utf-8')).values).toEqual(ROWS);
  expect(await read(body)).toMatchObject({
    values: ROWS,
    warnings: [expect.stringContaining('was read as windows-1252')],
  });
});

test('a row that does not fit spares the others, and is named', async () => {
  expect(await read('a,b\n1,2\n3,4,5\n6,7\n')).toMatchObject({
    values: [{ a: '1' }, { a: '6' }],
    error: expect.stringContaining('Line 3 has 3 cells, not 2'),
  });
  expect(await read('a,b\n1,2\n3,"4\n6,7\n')).toMatchObject({
    values: [{ a: '1' }],
    error: expect.stringContaining('after line 2 could not be read. Quote Not Closed'),
  });
});

test.each([
  ['sku,name,cost\n1,a,2\n', { headers }, 'lacks price'],
  ['a,b,a\n1,2,3\n', {}, 'names two columns "a"'],
  ['Prices,March,\na,b,c\n1,2,3\n', {}, 'may be a title or the header'],
  ['<!doctype html><title>Log in</title>', {}, 'an HTML page'],
  ['PK\x03\x04', {}, 'Excel workbook'],
])('%j is refused by its cause', async (body, options, cause) => {
  expect(await read(body, options)).toMatchObject({ values: [], error: expect.stringContaining(cause) });
});

test.each([
  ['totals', `${CLEAN}Total,,5.50\n`, 'totals on line 5'],
  ['totals in another language', `${withDelimiter(';')};Summe:;5,50 €\n`, 'totals on line 5'],
  ['units', CLEAN.replace('\n', '\n,,EUR\n'), 'units on line 2'],
])('a row of %s is left out, with a warning', async (_, body, warning) => {
  expect(await read(body)).toEqual({ values: ROWS, error: undefined, warnings: [expect.stringContaining(warning)] });
});

test('a row that only looks like totals or units is kept', async () => {
  expect(await read('name,price\nEni,n/a\nBP,2\nTotal,7\n')).toMatchObject({
    values: [{ name: 'Eni' }, { name: 'BP' }, { name: 'Total' }],
    warnings: [expect.stringContaining('do not add up')],
  });
});

test('a long file is read in steps that cut no character or cell', async () => {
  const cell = `${'😀'.repeat(500)}\r\n.`;
  const { values, error } = await read(`a,b\r\n${`"${cell}",1\r\n`.repeat(400)}`);
  expect(error).toBeUndefined();
  expect(values).toEqual(Array.from({ length: 400 }, () => ({ a: cell, b: '1' })));
});
