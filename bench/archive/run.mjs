// Crawls the PostgreSQL manual without and with the archive, and reparses it with the server stopped.
// The one argument is the number of rounds.
import { execFileSync } from 'node:child_process';
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { DRAGLINE, measure, median } from '../measure.mjs';
import { withNginx } from '../peers/nginx.mjs';

const MANUAL = '/usr/share/doc/postgresql-doc-15/html';
const SPIDER = fileURLToPath(new URL('../peers/dragline-spider.ts', import.meta.url));
const CONCURRENCY = ['-s', 'CONCURRENT_REQUESTS=32', '-s', 'CONCURRENT_REQUESTS_PER_DOMAIN=32'];

const kept = mkdtempSync(join(tmpdir(), 'dragline-bench-'));
const rowsIn = (folder) => ({ rows: readFileSync(join(folder, 'out.jsonl'), 'utf8').trim().split('\n').sort() });
const runs = { plain: [], archived: [], reparsed: [] };

/** In the folder of the archived crawl. */
const reparse = (...args) =>
  measure(['env', '-C', kept, ...DRAGLINE, 'reparse', 'kept', '-O', 'out.jsonl', ...args], () => rowsIn(kept));

try {
  for (let round = 0; round < Number(process.argv[2] ?? 3); round++) {
    await withNginx(MANUAL, async (origin) => {
      const crawl = [...DRAGLINE, 'crawl', SPIDER, '-a', `url=${origin}/index.html`, ...CONCURRENCY, '-o', 'out.jsonl'];
      runs.plain.push(await measure(crawl, rowsIn));
      const keep = (folder) => {
        rmSync(kept, { recursive: true });
        cpSync(folder, kept, { recursive: true });
        return rowsIn(folder);
      };
      runs.archived.push(await measure([...crawl, '-s', 'ARCHIVE=true', '--crawl', 'kept'], keep));
    });
    runs.reparsed.push(await reparse());
    if (runs.reparsed[round].rows.join() !== runs.plain[round].rows.join())
      throw new Error('A reparse gave other rows.');
  }
  writeFileSync(join(kept, 'changed.ts'), readFileSync(SPIDER, 'utf8').replace("'title::text'", "'html::attr(xmlns)'"));
  const titles = new Set((await reparse('--spider', 'changed.ts')).rows.map((row) => JSON.parse(row).title));
  if (titles.size !== 1) throw new Error('A changed selector did not change every row.');

  const pages = runs.plain[0].rows.length;
  const [kilobytes] = execFileSync('du', ['-sk', join(kept, '.dragline/archive/kept/warc')], {
    encoding: 'utf8',
  }).split('\t');
  console.log(`${pages} pages, and ${(kilobytes / pages).toFixed(1)} KB of archive a page. Medians:`);
  const summary = (rounds) => ({
    'CPU s': median(rounds.map(({ cpu }) => cpu)).toFixed(1),
    'CPU over plain': median(rounds.map(({ cpu }, round) => cpu / runs.plain[round].cpu)).toFixed(2),
    'pages a CPU s': Math.round(median(rounds.map(({ cpu }) => pages / cpu))),
    'pages a clock s': Math.round(median(rounds.map(({ seconds }) => pages / seconds))),
  });
  console.table(Object.fromEntries(Object.entries(runs).map(([name, rounds]) => [name, summary(rounds)])));
} finally {
  rmSync(kept, { recursive: true, force: true });
}
