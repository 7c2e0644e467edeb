// Writes test/fixtures/format-N/days/ with the release itself: node test/compatibility/writer/write.mjs N
// A fixture is written once and never changed.
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { build } from 'esbuild';

const format = Number(process.argv[2]);
const [here, target] = ['test/compatibility/writer', `test/fixtures/format-${format}/days`];
if (existsSync(target)) throw new Error(`${target} is already written.`);
const release = (n) => execFileSync('bash', ['test/compatibility/release.sh', n], { encoding: 'utf8' }).trim();
const bin = (n) => join(release(n), 'dist/lib/cli/bin.js');
const scratch = mkdtempSync(join(tmpdir(), 'fixture-'));
const cwd = join(scratch, 'days');

mkdirSync(join(cwd, 'spiders'), { recursive: true });
// The first release had no keys, no documents and no middleware in a project's config.
const spider = readFileSync(`${here}/shop.ts`, 'utf8');
writeFileSync(join(cwd, 'spiders/shop.ts'), format === 1 ? spider.replace(", { key: 'sku' }", '') : spider);
if (format > 1) cpSync(`${here}/dragline.config.ts`, join(cwd, 'dragline.config.ts'));

function crawl(id, day, args, code = 0) {
  const env = { ...process.env, DAY: String(day) };
  const { status, stderr } = spawnSync('node', [bin(format), 'crawl', ...args, '--crawl', id], { cwd, env });
  if (status !== code) throw new Error(`Crawl ${id} ended with ${status}. ${String(stderr)}`);
}

crawl('day-1', 1, ['shop']);
crawl('aisle-b', 1, ['shop', '-a', 'aisle=b', '-s', 'HTTPCACHE_ENABLED=true']);
crawl('day-2', 2, ['shop']);
crawl('day-3', 3, ['shop'], 1);
crawl('day-4', 4, ['shop']);
if (format > 1) for (const day of [1, 2]) crawl(`docs-${day}`, day, ['http://docs.test/', '--content']);

const env = { ...process.env, DAY: '4', HANG_AT: '7' };
const killed = spawn('node', [bin(format), 'crawl', 'shop', '--crawl', 'killed', '-s', 'REMEMBER=false'], { cwd, env });
await sleep(8000);
killed.kill('SIGKILL');
await once(killed, 'exit');
for (const name of ['.gitignore', 'state.mdb-lock', 'state.mdb-seal'])
  rmSync(join(cwd, '.dragline', name), { force: true });
cpSync(cwd, target, { recursive: true });

// What the second release, the first with these views, shows of the folder.
const tables = ['products', 'reviews', ...(format > 1 ? ['pages', 'documents'] : [])];
const views = tables.flatMap((table) => [`${table}_current`, `${table}_changes`]);
const query = (view) => [bin(2), 'query', `SELECT * FROM ${view}`, '--format', 'json'];
const shown = views.map((view) => [view, JSON.parse(execFileSync('node', query(view), { cwd }))]);
const lines = (lists) =>
  `{\n${lists.map(([name, rows]) => `"${name}": [\n${rows.map((row) => JSON.stringify(row)).join(',\n')}\n]`).join(',\n')}\n}\n`;
writeFileSync(join(target, 'shown.json'), lines(shown));

await build({
  entryPoints: [`${here}/stack.mjs`],
  outfile: join(release(format), 'write-stack.mjs'),
  bundle: true,
  format: 'esm',
  platform: 'node',
  packages: 'external',
  tsconfigRaw: {},
  alias: {
    dragline: join(release(format), 'lib/index.ts'),
    spider: join(cwd, 'spiders/shop.ts'),
    simulation: join(release(format), 'test/simulation'),
    aws: join(release(format), format === 1 ? 'lib/aws' : 'lib/runtime/aws'),
  },
});
const stack = execFileSync('node', [join(release(format), 'write-stack.mjs')], { maxBuffer: 2 ** 26 });
writeFileSync(join(target, 'stack.json'), lines(Object.entries(JSON.parse(stack))));
rmSync(scratch, { recursive: true });
