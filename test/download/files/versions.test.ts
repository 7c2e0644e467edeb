import { hash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { defineItem, defineSpider, type Spider, z } from 'dragline';
import { expect, test } from 'vitest';
import { exportFiles } from '../../../lib/cli/archive/export-files.ts';
import { exportWarc } from '../../../lib/cli/archive/export-warc.ts';
import { buildIndex } from '../../../lib/download/archive/build-index.ts';
import { Credentials } from '../../../lib/download/archive/redact.ts';
import { Redactor } from '../../../lib/download/transport/secrets.ts';
import { fileRequest } from '../../../lib/spider/response/files.ts';
import { readCrawl } from '../../../lib/state/crawls.ts';
import { captured } from '../../cli/run.ts';
import { stack } from '../../simulation/stack.ts';
import { crawl, tempPorts } from '../../support/crawl.ts';
import { tempFolder } from '../../support/folder.ts';
import { page, serve } from '../../support/site.ts';

const Saved = defineItem('saved', { sha256: z.string() });

/** Each of `saves` is saved, and each of `downloads` downloaded, as one path. */
const keeper = (origin: string, saves: string[], downloads: string[] = []): Spider =>
  defineSpider({
    name: 'keeper',
    items: [Saved],
    *startRequests() {
      for (const path of saves) yield this.request(origin + path, 'parse');
      for (const path of downloads) yield this.download(origin + path, { path: 'one.txt' });
    },
    callbacks: {
      *parse(response) {
        yield Saved({ sha256: response.saveFile(response.body, { path: 'one.txt' }).sha256 });
      },
    },
  });

test.each([
  ['two pages', ['/a', '/b'], []],
  ['a page and a download', ['/a'], ['/b']],
])(
  'of %s that want one path, one is refused, and every row has the checksum of the file',
  async (_, saves, downloads) => {
    const { origin } = await serve({ '/a': 'first', '/b': 'other' });
    const local = await crawl(keeper(origin, saves, downloads));
    const spider = keeper('http://site.test', saves, downloads);
    const deployed = stack({ site: (body) => ({ body }), spider: { ...spider, name: 'walk', startUrls: [] } });
    await deployed.crawl();
    for (const [rows, store] of [
      [local.rows, local.ports.store],
      [(table: string) => deployed.cloud.rows(table), deployed.cloud.store],
    ] as const) {
      const sha256 = hash('sha256', (await store.get('files/one.txt'))!);
      expect(await rows('dragline_files')).toMatchObject([{ sha256 }]);
      expect((await rows('saved')).filter((row) => row.sha256 !== sha256)).toEqual([]);
      expect((await rows('requests')).filter(({ reason }) => reason === 'path taken')).toHaveLength(1);
    }
  },
);

test('two pages may save the same bytes to one path', async () => {
  const { origin } = await serve({ '/a': 'same', '/b': 'same' });
  expect(await (await crawl(keeper(origin, ['/a', '/b']))).rows('saved')).toHaveLength(2);
});

test.each([
  ['downloaded', [], ['/a'], 1],
  ['downloaded as a stream', [], ['/a'], 300_000],
  ['saved', ['/a'], [], 1],
])("Monday's export and reparse have Monday's bytes of a file that is %s", async (_, saves, downloads, times) => {
  let day = 'Monday';
  const { origin } = await serve({ '/a': (_, response) => response.end(day.repeat(times)) });
  const [spider, ports, out] = [keeper(origin, saves, downloads), tempPorts(), tempFolder()];
  const { id } = await crawl(spider, { settings: { archive: true } }, ports);
  day = 'Friday';
  await crawl(spider, {}, ports);
  const monday = (await readCrawl(ports.ledger, id))!;
  await captured(async () => {
    await exportFiles(ports.store, monday, out);
    await exportWarc(ports.store, monday, { path: join(out, 'a.warc'), isGzipped: false, overwrite: true });
  });
  const startOf = (folder: string) => readFileSync(join(folder, 'files/one.txt'), 'utf8').slice(0, 6);
  expect([startOf(out), startOf(ports.folder)]).toEqual(['Monday', 'Friday']);
  expect(readFileSync(join(out, 'a.warc')).includes('\r\n\r\nMonday')).toBe(true);
  await buildIndex(ports.store, ports, [monday]);
  const reparsed = await crawl(spider, { settings: { replay: id } }, ports);
  expect(await reparsed.rows('dragline_files')).toMatchObject([{ sha256: hash('sha256', 'Monday'.repeat(times)) }]);
  if (downloads.length > 0) expect(startOf(ports.folder)).toBe('Friday');
});

test.each([
  ['diario?n=diario.pdf', '.pdf'],
  ['get.php?id=3&file=2026%2FPlan.XLSX', '.xlsx'],
  ['get?report.csv', '.csv'],
  ['photo.png?from=list.pdf', '.png'],
  ['get?v=1.2&site=a.com&back=index.html', ''],
])('a download from %s has the extension "%s"', (target, extension) => {
  expect(fileRequest(`http://a.test/${target}`).path.replace(/^.*-[\da-f]{20}/, '')).toBe(extension);
});

test('a file that --download knows by its headers gets its extension from them', async () => {
  const { origin } = await serve({
    '/': page('Home', '/get?id=3'),
    '/get?id=3': (_, response) => response.writeHead(200, { 'content-type': 'application/pdf' }).end('%PDF-1.4'),
  });
  const { rows } = await crawl(origin, { args: { download: 'pdf,xlsx' } });
  expect(await rows('dragline_files')).toMatchObject([{ path: expect.stringMatching(/\.pdf$/) }]);
});

test('a file has a path of its own in each cookie jar', () => {
  const paths = [undefined, '', 'EUR', 'USD'].map(
    (cookiejar) => fileRequest('http://a.test/a.pdf', { cookiejar }).path,
  );
  expect(new Set(paths).size).toBe(3);
});

test.each([
  ['last_viewed', 'SKU10000', false],
  ['p', 'blue-widget-deluxe-2000', false],
  ['recent_product', '0b0e3f1c-52a1-4c7e-9d55-7a61f0c2b9e4', false],
  ['session_currency', 'dollars', false],
  ['wikiUserName', 'Administrator', false],
  ['PHPSESSID', 'abcdefgh', true],
  ['last_session', '9f86d081884c7d659a2feaa0', true],
  ['DW68700bfd', '9f86d081884c7d659a2feaa0', true],
  ['u', '0b0e3f1c-52a1-4c7e-9d55-7a61f0c2b9e4', true],
])('the archive takes the cookie %s=%s for a credential: %s', (name, value, isCredential) => {
  const credentials = new Credentials(new Redactor());
  credentials.maskHeaders({ 'set-cookie': `${name}=${value}; Path=/` });
  expect(credentials.text(value)).toBe(isCredential ? '[secret cookie]' : value);
});
