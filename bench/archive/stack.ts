// Crawls the PostgreSQL manual through the emulated stack with the archive on, and prices the archive's calls.
// With the server stopped, it then reparses the crawl with a spider in which one selector is changed.
import assert from 'node:assert/strict';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { estimateCost } from '../../lib/results/tables/cost.ts';
import { readCrawl } from '../../lib/state/crawls.ts';
import { deploy } from '../../test/aws/support/deploy.ts';
import { startLambda } from '../../test/aws/support/lambda.ts';
import { dragline } from '../../test/support/cli.ts';
// @ts-expect-error It has no types.
import { withNginx } from '../peers/nginx.mjs';

const SPIDER = 'bench/peers/dragline-spider.ts';
const folder = mkdtempSync(join(tmpdir(), 'dragline-bench-'));
const changed = readFileSync(SPIDER, 'utf8')
  .replace("'manual'", "'changed'")
  .replace('title::text', 'html::attr(xmlns)');
writeFileSync(join(folder, 'changed.ts'), changed);

const stack = await deploy('Archive', { spiders: [SPIDER, join(folder, 'changed.ts')] });
const lambda = await startLambda(stack, { workers: { requests: 4, responses: 4 } });

async function run(crawl: string, ...args: string[]) {
  const { code, stdout, stderr } = await dragline(folder, [
    ...args,
    '--crawl',
    crawl,
    '-o',
    '-',
    '--stack',
    stack.name,
  ]);
  assert.equal(code, 0, stderr);
  console.log(stderr.slice(stderr.indexOf(`Crawl ${crawl} finished`)));
  const lines = stdout.trim().split('\n').sort();
  const { stats } = (await readCrawl(stack.ports.ledger, crawl))!.finish!;
  const services = estimateCost(stats)!.lines.filter(({ service }) => service !== 'Lambda');
  const dollars = services.reduce((sum, line) => sum + line.dollars, 0);
  console.log(`SQS, DynamoDB and S3: $${((dollars / lines.length) * 1e6).toFixed(2)} a million pages.\n`);
  return { rows: lines.map((line) => JSON.parse(line)), stats };
}

const { rows, stats } = await withNginx('/usr/share/doc/postgresql-doc-15/html', (origin: string) =>
  run('kept', 'crawl', 'manual', '-a', `url=${origin}/index.html`, '-s', 'ARCHIVE=true'),
);
let puts = 0;
for await (const _ of stack.ports.store.list('archive/kept/')) puts++;
const dollars = (estimateCost({ 'usage/s3_puts': puts })!.dollars / rows.length) * 1e6;
console.log(
  `The archive: ${(puts / rows.length).toFixed(2)} puts and ${(stats['archive/bytes'] / rows.length / 1000).toFixed(1)} KB a page. The puts cost $${dollars.toFixed(2)} a million pages.\n`,
);

const again = await run(
  'again',
  'reparse',
  'kept',
  '--spider',
  'changed',
  '-a',
  `url=${rows[0].url.replace(/[^/]*$/, 'index.html')}`,
);
assert.deepEqual(
  again.rows,
  rows.map((row: object) => ({ ...row, title: 'http://www.w3.org/1999/xhtml' })),
);
console.log(`All ${rows.length} rows have the new title, and are otherwise the same.`);
await lambda.stop();
rmSync(folder, { recursive: true });
