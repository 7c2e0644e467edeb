// Times a first delivery to PostgreSQL against psql's \copy of the same rows into a table of the same shape, and counts
// the rows that a day with 100 changes writes. Options: --rows N, --rounds N.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { buildSync } from 'esbuild';
import { DRAGLINE, measure, median } from '../measure.mjs';

const PAGE_ROWS = 1000;
const { values } = parseArgs({
  options: { rows: { type: 'string', default: '1000000' }, rounds: { type: 'string', default: '5' } },
});

const helper = join(import.meta.dirname, '../../dist/bench-postgres.mjs');
const entryPoints = [join(import.meta.dirname, '../../test/delivery/postgres.ts')];
buildSync({ entryPoints, outfile: helper });
const { PROGRAMS, startPostgres } = await import(helper).finally(() => rmSync(helper));

let repriced = 0;
const site = createServer((request, response) => {
  const rows = Array.from({ length: PAGE_ROWS }, (_, at) => {
    const n = Number(request.url.slice(1)) * PAGE_ROWS + at;
    const price = (n % 9973) / 100 + Number(n % PAGE_ROWS === 0 && n < repriced * PAGE_ROWS);
    return { sku: `sku-${n}`, name: `Crème pot, ${n % 40}" wide, no. ${n}`, price, stock: n % 500, sale: n % 7 === 0 };
  });
  response.end(JSON.stringify(rows));
});
await once(site.listen(0, '127.0.0.1'), 'listening');

const folder = mkdtempSync(join(tmpdir(), 'dragline-bench-'));
const server = await startPostgres();
const run = (...command) => measure(['env', '-C', folder, ...command], () => ({}));
const psql = (url, sql) => [join(PROGRAMS, 'psql'), url, '-c', sql];
const spider = join(import.meta.dirname, 'spider.ts');
const args = ['-a', `url=http://127.0.0.1:${site.address().port}`, '-a', `pages=${values.rows / PAGE_ROWS}`];
const crawl = () => run(...DRAGLINE, 'crawl', spider, ...args, '-s', 'ROBOTSTXT_OBEY=false');

function report(name, runs) {
  const of = (figure, digits) => median(runs.map((one) => one[figure])).toFixed(digits);
  const peak = Math.round(Math.max(...runs.map(({ megabytes }) => megabytes)));
  console.log(`${name}: ${of('seconds', 2)} s, ${of('cpu', 2)} s of the client's CPU, at most ${peak} MB`);
}

try {
  report('The crawl', [await crawl()]);
  const runs = { 'psql \\copy': [], 'deliver, to a new table': [], 'deliver, to an empty table': [] };
  const { url, sql } = await server.database();
  const deliver = () => run(...DRAGLINE, 'deliver', spider, '--to', url);
  const time = (before, act) => sql(`${before}; CHECKPOINT`).then(act);
  for (let round = 0; round < Number(values.rounds); round++) {
    runs['deliver, to a new table'].push(await time('DROP TABLE IF EXISTS products, copied', deliver));
    const [program, ...dump] = psql(url, `\\copy products TO ${folder}/rows`);
    if (round === 0) execFileSync(program, dump);
    const copy = () => run(...psql(url, '\\copy copied FROM rows'));
    runs['psql \\copy'].push(await time('CREATE TABLE copied (LIKE products INCLUDING ALL)', copy));
    runs['deliver, to an empty table'].push(await time('TRUNCATE products', deliver));
  }
  for (const [name, own] of Object.entries(runs)) report(name, own);

  repriced = 100;
  await crawl();
  const [{ last }] = await sql('SELECT max(xmin::text::bigint) AS last FROM products');
  report('deliver, after a day with 100 changes', [await deliver()]);
  const [counts] = await sql(
    'SELECT count(*) AS rows, count(*) FILTER (WHERE xmin::text::bigint > $1) AS written FROM products',
    [last],
  );
  console.log(`It wrote ${counts.written} of ${counts.rows} rows.`);
} finally {
  site.close();
  await server.remove();
  rmSync(folder, { recursive: true });
}
