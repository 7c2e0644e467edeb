// Crawls generated sites: one host of 50,000 and then 500,000 pages, and 1,000 slow hosts. Linux only.
// Options: --pages N (repeatable; 0 for none), --hosts N (0 for none) and --at-once N (repeatable).
import { once } from 'node:events';
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { DRAGLINE, measure, readJsonLines } from '../measure.mjs';

const { values: options } = parseArgs({
  options: {
    pages: { type: 'string', multiple: true, default: ['50000', '500000'] },
    'at-once': { type: 'string', multiple: true, default: ['32', '64', '128'] },
    hosts: { type: 'string', default: '1000' },
  },
});
const HTML = { 'content-type': 'text/html; charset=utf-8' };
const FILLER = `<p>${'Some words of text. '.repeat(100)}</p>`;

/** Page `n` of a tree with ten children a page, so that nine tenths of the site are in the frontier at once. */
function treePage(n, size) {
  const links = [0, Math.floor(n / 10), ...Array.from({ length: 10 }, (_, k) => 10 * n + k + 1)].filter(
    (to) => to < size,
  );
  return `<!doctype html><title>Page ${n}</title>${FILLER}${links.map((to) => `<a href="/${to}">${to}</a>`).join('')}`;
}

async function listen(address, size, answer) {
  const server = createServer((request, response) => {
    const n = Number(request.url.slice(1));
    answer(() => (n < size ? response.writeHead(200, HTML).end(treePage(n, size)) : response.writeHead(404).end()));
  });
  await once(server.listen(0, address), 'listening');
  return { server, url: `http://${address}:${server.address().port}/0` };
}

/** Measures a crawl, and samples its descriptors and its memory apart from the mapped store, which the system reclaims. */
async function watchCrawl(args) {
  const samples = [];
  let timer;
  const sample = (parent) => {
    try {
      const pid = readFileSync(`/proc/${parent.pid}/task/${parent.pid}/children`, 'utf8').trim();
      const anonymous = /RssAnon:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1] / 1024;
      samples.push({ anonymous, descriptors: readdirSync(`/proc/${pid}/fd`).length });
    } catch {
      // The crawl has just ended.
    }
  };
  const result = await measure(
    [...DRAGLINE, 'crawl', ...args, '-o', 'out.jsonl'],
    (folder) => ({ pages: readJsonLines(join(folder, 'out.jsonl')).length }),
    (child) => (timer = setInterval(sample, 200, child)),
  ).finally(() => clearInterval(timer));
  return { ...result, samples };
}

const peak = (samples, figure) => Math.round(samples.reduce((most, sample) => Math.max(most, sample[figure]), 0));
const concurrency = (total, each) => [
  '-s',
  `CONCURRENT_REQUESTS=${total}`,
  '-s',
  `CONCURRENT_REQUESTS_PER_DOMAIN=${each}`,
];

async function oneHost(size) {
  const { server, url } = await listen('127.0.0.1', size, (send) => send());
  const { pages, cpu, seconds, samples } = await watchCrawl([url, ...concurrency(32, 32)]);
  server.close();
  const quarters = [0, 1, 2, 3].map((q) =>
    peak(samples.slice((q * samples.length) / 4, ((q + 1) * samples.length) / 4), 'anonymous'),
  );
  const each = (total) => ((1000 * total) / pages).toFixed(2);
  console.log(
    `${pages} of ${size} pages: ${each(cpu)} ms of CPU and ${each(seconds)} ms a page; peak MB by quarter ${quarters.join(', ')}`,
  );
}

async function manyHosts(count, atOnce) {
  const [delayMs, pagesEach] = [200, 20];
  let requests = 0;
  const answer = (send) => {
    requests++;
    setTimeout(() => send(), delayMs);
  };
  const hosts = await Promise.all(
    Array.from({ length: count }, (_, n) => listen(`127.1.${Math.floor(n / 250)}.${(n % 250) + 1}`, pagesEach, answer)),
  );
  const seeds = join(tmpdir(), `dragline-bench-seeds-${process.pid}.txt`);
  writeFileSync(seeds, hosts.map(({ url }) => url).join('\n'));
  const spider = fileURLToPath(new URL('spider.ts', import.meta.url));
  const { pages, cpu, seconds, samples } = await watchCrawl([
    spider,
    '-a',
    `seeds=${seeds}`,
    ...concurrency(atOnce, 8),
  ]).finally(() => rmSync(seeds));
  for (const { server } of hosts) server.close();
  const share = (requests * delayMs) / atOnce / (seconds * 1000);
  console.log(
    `${count} hosts, ${pages} of ${count * pagesEach} pages and ${requests} requests with robots.txt: ` +
      `${(100 * share).toFixed(0)}% of what ${atOnce} at once allow, start-up included, in ${(cpu / seconds).toFixed(2)} cores; ` +
      `at most ${peak(samples, 'descriptors')} descriptors`,
  );
}

for (const size of options.pages.map(Number).filter(Boolean)) await oneHost(size);
if (Number(options.hosts) > 0)
  for (const atOnce of options['at-once'].map(Number)) await manyHosts(Number(options.hosts), atOnce);
