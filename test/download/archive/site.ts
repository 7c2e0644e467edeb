import { randomBytes } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { page } from '../../support/site.ts';
import { pdf, png } from '../files/samples.ts';
import { answer } from '../http/client.ts';

export const report = Buffer.concat([pdf(), randomBytes(1_500_000)]);
export const sortedLines = (text: string) => text.trim().split('\n').sort();

export const routes = {
  '/': `${page('Home', '/a', '/moved', '/zipped', '/gone', '/report.pdf', '/get?id=3', '/fake.pdf')}<img src=/cat.png>`,
  '/a': `${page('Café')}<h1>Heading</h1>`,
  '/moved': answer(301, { location: '/b' }),
  '/b': page('B'),
  '/zipped': answer(200, { 'content-encoding': 'gzip', 'content-type': 'text/html' }, gzipSync(page('Zipped'))),
  '/report.pdf': answer(200, {}, report),
  '/get?id=3': answer(200, { 'content-disposition': 'attachment; filename="sheet.xlsx"' }, 'PK\x03\x04'),
  '/fake.pdf': page('Not found'),
  '/cat.png': answer(200, {}, png(1, 1)),
};
