import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { defineItem, defineSpider, z } from 'dragline';
import { expect, onTestFinished, test, vi } from 'vitest';
import { xlsx } from '../../lib/results/export/xlsx.ts';
import { openLocalPorts } from '../../lib/runtime/local/ports.ts';
import { crawl } from '../support/crawl.ts';
import { serve } from '../support/site.ts';
import { captured, enterFolder, run } from './run.ts';
import { summarize } from '../../lib/cli/output/summary.ts';
import { readCrawl } from '../../lib/state/crawls.ts';

const Order = defineItem('order', {
  text: z.string().nullable(),
  price: z.number(),
  id: z.bigint(),
  day: z.iso.date(),
  at: z.date(),
  paid: z.boolean(),
  tags: z.array(z.string()),
});
const TEXTS = ['=1+1', '007', ' <é & 😀>\n', '@SUM(A1)', null];

/** A folder in which a crawl of five orders has succeeded, and one of none has been held. */
async function crawled() {
  enterFolder();
  const { origin } = await serve({ '/': 'Orders', '/robots.txt': '' });
  const ports = openLocalPorts('.dragline');
  let texts = TEXTS;
  const parse = () =>
    texts.map((text, n) =>
      Order({
        text,
        price: n + 0.25,
        id: 10n ** BigInt(4 * n) + 1n,
        day: n ? '2027-01-02' : '1850-05-05',
        at: new Date('2027-01-02T03:04:05Z'),
        paid: n > 0,
        tags: ['a'],
      }),
    );
  const spider = defineSpider({ name: 'orders', startUrls: [`${origin}/`], items: [Order], callbacks: { parse } });
  await crawl(spider, { crawl: 'good' }, ports);
  texts = [];
  await crawl(spider, { crawl: 'bad' }, ports);
  const good = (await readCrawl(ports.ledger, 'good'))!;
  await ports.disk.close();
  return good;
}

const READ = `import json, sys, openpyxl
print(json.dumps({s.title: [[[c.data_type, c.value] for c in row] for row in s.rows] for s in openpyxl.load_workbook(sys.argv[1])}, default=str))`;
const python = (...args: string[]) => spawnSync('/usr/bin/python3', ['-c', ...args], { encoding: 'utf8' });
const sheetsOf = (file: string) => JSON.parse(python(READ, file).stdout);

test.skipIf(!process.env.CI && python('import openpyxl').status !== 0)(
  'another reader finds the same values in a workbook',
  async () => {
    await crawled();
    expect((await run('export', '--current', '-O', 'shop.xlsx')).code).toBe(0);
    const [header, ...rows] = sheetsOf('shop.xlsx').order;
    expect(header.map(([, name]: string[]) => name)).toEqual(['text', 'price', 'id', 'day', 'at', 'paid', 'tags']);
    expect(rows).toEqual(
      TEXTS.map((text, n) => [
        [text === null ? 'n' : 's', text],
        ['n', n + 0.25],
        n < 4 ? ['n', 10 ** (4 * n) + 1] : ['s', '10000000000000001'],
        n ? ['d', '2027-01-02 00:00:00'] : ['s', '1850-05-05'],
        ['d', '2027-01-02 03:04:05'],
        ['b', n > 0],
        ['s', '["a"]'],
      ]),
    );
    await run(
      'query',
      'SELECT max("at") AS last, max(day) AS day, count(*) AS n, sum(id % 2) AS odd FROM "order"',
      '-O',
      'q.xlsx',
    );
    expect(sheetsOf('q.xlsx').query[1]).toEqual([
      ['d', '2027-01-02 03:04:05'],
      ['d', '2027-01-02 00:00:00'],
      ['n', 5],
      ['n', 4],
    ]);
  },
);

test.each([
  [[{ a: 'x'.repeat(32_768) }], /A value of a has 32,768 characters, and a cell takes 32,767/],
  [Array.from({ length: 1_048_576 }).fill({}), /A sheet takes 1,048,575 rows/],
])("a workbook past a sheet's limits is refused", async (rows, message) => {
  const tables = [{ name: 't', columns: [{ name: 'a', type: { kind: 'string' } }], spiders: [] }];
  await expect(xlsx.write({ tables, rows: () => [rows] } as any, { write: async () => {} })).rejects.toThrow(message);
});

test('the table crawls tells how each went, and a suggested query quotes a table named order', async () => {
  const good = await crawled();
  const sql =
    'SELECT crawl_id, spider, status, published, items, added, len(problems) > 0 AS has FROM crawls WHERE started_at <= finished_at ORDER BY started_at';
  expect((await run('query', sql, '-O', 'crawls.csv')).stderr).toContain('Wrote 2 rows to crawls.csv');
  expect(readFileSync('crawls.csv', 'utf8').split('\r\n').slice(1, 3)).toEqual([
    'good,orders,succeeded,true,5,5,false',
    'bad,orders,failed,false,0,,true',
  ]);
  const { stderr } = await captured(() => summarize({}, { crawl: good, stats: good.finish!.stats }));
  const typed = spawnSync('sh', ['-c', `printf %s ${/dragline query (.*)/.exec(stderr)![1]}`], {
    encoding: 'utf8',
  }).stdout;
  expect(JSON.parse((await run('query', typed, '--format', 'json')).stdout)).toHaveLength(5);
});

test('-o and -O write to S3, where a crawl that is written again repeats no row', async () => {
  await crawled();
  const objects = new Map([['/bucket/a/rows.jsonl', Buffer.from('{"mine":true}\n')]]);
  const { origin } = await serve((target) => (request, response) => {
    const path = target.split('?')[0]!;
    const refuse = (status: number, code: string) =>
      response.writeHead(status).end(`<Error><Code>${code}</Code><Message>No.</Message></Error>`);
    if (path.startsWith('/closed/')) return refuse(403, 'AccessDenied');
    if (request.method === 'PUT') return void buffer(request).then((body) => objects.set(path, body) && response.end());
    return objects.has(path) ? response.end(objects.get(path)) : refuse(404, 'NoSuchKey');
  });
  const env = {
    AWS_ENDPOINT_URL: origin,
    AWS_REGION: 'us-east-1',
    AWS_ACCESS_KEY_ID: 'test',
    AWS_SECRET_ACCESS_KEY: 'test',
    AWS_EC2_METADATA_DISABLED: 'true',
  };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  const linesAfter = async (flag: string, key: string) => {
    expect((await run('export', 'good', flag, `s3://bucket/${key}`)).code).toBe(0);
    return String(objects.get(`/bucket/${key}`))
      .trim()
      .split('\n').length;
  };
  for (const [flag, lines] of [
    ['-o', 6],
    ['-o', 6],
    ['-O', 5],
    ['-o', 5],
  ] as const)
    expect(await linesAfter(flag, 'a/rows.jsonl')).toBe(lines);
  expect(await linesAfter('-o', 'new.jsonl')).toBe(5);
  expect(await run('export', 'good', '-O', 's3://closed/rows.csv')).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/Cannot write s3:\/\/closed\/rows.csv.*AccessDenied/),
  });
  expect((await run('export', 'good', '-O', 'ftp://host/rows.csv')).stderr).toContain('s3://bucket/path');
  expect(existsSync('s3:')).toBe(false);
});
