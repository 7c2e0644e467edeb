// Measures everyday commands in a folder that holds 1, 10 and 100 past crawls of one site. Option: --pages N.
import { once } from 'node:events';
import { mkdtempSync, readdirSync, rmSync, statSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { crawlLocally } from '../../dist/lib/runtime/local/crawl.js';
import { openLocalPorts } from '../../dist/lib/runtime/local/ports.js';
import { DRAGLINE, measure } from '../measure.mjs';

const size = Number(parseArgs({ options: { pages: { type: 'string', default: '300' } } }).values.pages);
const server = createServer((request, response) => {
  const n = Number(request.url.slice(1));
  const links = Array.from({ length: 10 }, (_, k) => 10 * n + k + 1).filter((to) => to < size);
  const page = `<title>Page ${n}</title>${links.map((to) => `<a href="/${to}">${to}</a>`).join('')}`;
  response.writeHead(n < size ? 200 : 404, { 'content-type': 'text/html' }).end(page);
});
await once(server.listen(0, '127.0.0.1'), 'listening');
const url = `http://127.0.0.1:${server.address().port}/0`;
const folder = mkdtempSync(join(tmpdir(), 'dragline-bench-'));
const state = join(folder, '.dragline');

const COMMANDS = {
  crawl: ['crawl', url],
  status: ['status'],
  export: ['export', '-O', 'out.jsonl'],
  'query of every crawl': ['query', 'SELECT count(DISTINCT title) FROM pages'],
};

let crawls = 0;
for (const wanted of [1, 10, 100]) {
  // The past is made in this process, which spares each crawl a start.
  for (; crawls < wanted; crawls++) {
    const ports = openLocalPorts(state);
    const seed = { crawl: `day${crawls}`, spider: 'site', url };
    await crawlLocally(ports, { project: { spiders: [] }, seed, log() {} });
    await ports.disk.close();
  }
  const bytes = readdirSync(state, { recursive: true }).reduce(
    (sum, name) => sum + statSync(join(state, name)).size,
    0,
  );
  console.log(`${crawls} past crawls of ${size} pages, in ${(bytes / 2 ** 20).toFixed(1)} MB:`);
  for (const [name, args] of Object.entries(COMMANDS)) {
    const { cpu, megabytes } = await measure(['env', '-C', folder, ...DRAGLINE, ...args], () => ({}));
    console.log(`  ${name}: ${cpu.toFixed(2)} CPU seconds, ${Math.round(megabytes)} MB`);
  }
  crawls++;
}
server.close();
rmSync(folder, { recursive: true });
