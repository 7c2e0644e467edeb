import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { FORMATS } from '../../../lib/model/formats.ts';
import { CONFIG_OUTPUT, PARTS_OUTPUT } from '../../../lib/runtime/aws/config.ts';
import { dragline, startDragline } from '../../support/cli.ts';
import { tempFolder } from '../../support/folder.ts';
import { page, serve } from '../../support/site.ts';
import { serveAthena } from './athena-server.ts';

const spider = (url: string, fields: string) => `
  import { defineItem, defineSpider, z } from 'dragline';
  const Order = defineItem('order', { ${fields} });
  export default defineSpider({
    name: 'shop',
    startUrls: ['${url}'],
    items: [Order],
    callbacks: {
      *parse(response) {
        yield Order({ select: response.css('title::text').get(), linkCount: response.css('a').getAll().length });
        yield* response.followAll(response.css('a'), 'parse');
      },
    },
  });`;

test("a killed crawl's file ends whole, and its results are there with the spider's source gone", async () => {
  let isHeld = true;
  const { origin, hits } = await serve({
    '/': page('=1+1', '/slow', '/gone'),
    '/slow': (_request, response) =>
      isHeld || response.writeHead(200, { 'content-type': 'text/html' }).end(page('slow')),
  });
  const folder = tempFolder({ 'shop.ts': spider(`${origin}/`, 'select: z.string(), linkCount: z.int()') });
  const run = async (...args: string[]) => (await dragline(folder, args)).stdout;
  const command = ['crawl', 'shop.ts', '--crawl', 'one', '-o', 'out.csv'];

  const first = startDragline(folder, command);
  onTestFinished(() => void first.child.kill('SIGKILL'));
  await expect.poll(() => hits, { timeout: 100_000 }).toContain('/slow');
  expect(
    JSON.parse(await run('query', `SELECT count(*) AS n FROM "order" WHERE "select" = 'slow'`, '--format', 'json')),
  ).toEqual([{ n: 0 }]);
  first.child.kill('SIGKILL');
  await first.ended;
  isHeld = false;
  await run(...command);
  rmSync(join(folder, 'shop.ts'));
  await run('export', '-o', 'out.csv');
  const lines = readFileSync(join(folder, 'out.csv'), 'utf8').trimEnd().split('\r\n');
  expect([lines.shift(), ...lines.sort()]).toEqual(['select,linkCount', "'=1+1,2", 'slow,0']);

  expect(await run('query', 'SELECT linkCount, "select" FROM "order" ORDER BY 1')).toBe(
    'linkCount  select\n        0  slow\n        2  =1+1\n',
  );
  expect(await run('query', 'broken_links', '--format', 'csv')).toContain(`${origin}/gone,404,http 404,${origin}/\r\n`);
  await run('report');
  expect(readFileSync(join(folder, 'report-one.html'), 'utf8')).toContain(`${origin}/gone`);
});

test('an item that Athena could not hold is refused before any request', async () => {
  const { origin, hits } = await serve({});
  const folder = tempFolder({ 'shop.ts': spider(origin, 'select: z.string(), Select: z.int()') });
  const { code, stderr } = await dragline(folder, ['crawl', 'shop.ts']);
  expect({ code, hits }).toEqual({ code: 2, hits: [] });
  expect(stderr).toContain('order.Select clashes with order.select');
});

/** The variables that point the command line at a loopback stack with this Athena. */
async function stackVariables(athena: string) {
  const config = JSON.stringify({
    format: FORMATS.stack,
    database: 'crawls',
    workGroup: 'group',
    queues: {},
    prefix: '',
  });
  const outputs = `<member><OutputKey>${CONFIG_OUTPUT}</OutputKey><OutputValue>${config}</OutputValue></member>`;
  const parts = `<member><OutputKey>${PARTS_OUTPUT}</OutputKey><OutputValue>{}</OutputValue></member>`;
  const stacks = `<Stacks><member><Outputs>${outputs}${parts}</Outputs></member></Stacks>`;
  const { origin } = await serve(
    () => `<DescribeStacksResponse><DescribeStacksResult>${stacks}</DescribeStacksResult></DescribeStacksResponse>`,
  );
  return {
    AWS_ENDPOINT_URL: origin,
    AWS_ENDPOINT_URL_ATHENA: athena,
    AWS_REGION: 'us-east-1',
    AWS_PROFILE: '',
    AWS_CONFIG_FILE: '/dev/null',
    AWS_ACCESS_KEY_ID: 'test',
    AWS_SECRET_ACCESS_KEY: 'test',
    AWS_EC2_METADATA_DISABLED: 'true',
  };
}

test('with --stack, a query runs in Athena, and Ctrl-C stops it there', async () => {
  const { endpoint, calls } = await serveAthena((sql) =>
    sql === 'SELECT slowly'
      ? { states: ['RUNNING'] }
      : { columns: [{ name: '_col0', type: 'bigint' }], rows: [['3']], bytes: 2_500_000 },
  );
  const [folder, env] = [tempFolder(), await stackVariables(endpoint)];
  const { stdout, stderr } = await dragline(
    folder,
    ['query', 'SELECT count(*) FROM pages', '--format', 'json', '--stack', 'S'],
    { env },
  );
  expect(JSON.parse(stdout)).toEqual([{ _col0: 3 }]);
  expect(stderr).toContain('Athena scanned 2.50 MB.');

  const slow = startDragline(folder, ['query', 'SELECT slowly', '--stack', 'S'], { env });
  onTestFinished(() => void slow.child.kill('SIGKILL'));
  await expect.poll(() => calls.at(-1)!.input.QueryExecutionId, { timeout: 100_000 }).toBe('1');
  slow.child.kill('SIGINT');
  expect((await slow.ended).code).toBe(130);
  expect(calls.at(-1)!.action).toBe('StopQueryExecution');
});
