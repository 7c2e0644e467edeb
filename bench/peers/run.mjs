// Runs Dragline, Scrapy and Crawlee in turn on the same work.
// Options: --rounds 3, --site postgresql|python|apache|FOLDER and --work titles|fields, the last two repeatable.
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { DRAGLINE, measure, median, readJsonLines } from '../measure.mjs';
import { withNginx } from './nginx.mjs';

const MANUALS = {
  postgresql: '/usr/share/doc/postgresql-doc-15/html',
  python: '/usr/share/doc/python3.11/html',
  apache: '/usr/share/doc/apache2-doc/manual',
};
const { values: options } = parseArgs({
  options: {
    rounds: { type: 'string', default: '3' },
    site: { type: 'string', multiple: true, default: Object.keys(MANUALS) },
    work: { type: 'string', multiple: true, default: ['titles', 'fields'] },
  },
});
const here = (name) => fileURLToPath(new URL(name, import.meta.url));

function commands(url, fields) {
  const concurrency = ['-s', 'CONCURRENT_REQUESTS=32', '-s', 'CONCURRENT_REQUESTS_PER_DOMAIN=32'];
  const scrapy = join(process.env.DRAGLINE_TOOLS, 'scrapy/bin/scrapy');
  return {
    Dragline: [
      ...DRAGLINE,
      'crawl',
      ...(fields ? [here('dragline-spider.ts'), '-a', `url=${url}`] : [url]),
      ...concurrency,
      '-o',
      'out.jsonl',
    ],
    Scrapy: [
      'env',
      'PYTHONDONTWRITEBYTECODE=1',
      scrapy,
      'runspider',
      here('scrapy_spider.py'),
      '-a',
      `url=${url}`,
      '-a',
      `fields=${fields}`,
      '-o',
      'out.jsonl',
    ],
    Crawlee: [process.execPath, here('crawlee-spider.mjs'), url, fields],
  };
}

/**
 * Throws unless every run found the pages of the first, each once. Two kinds are not compared: folders, to which only
 * the site spider follows links, and the front page, which in Apache's manual is a refresh that only Crawlee stores.
 */
function checkSamePages(runs) {
  const pagesOf = ({ rows }) =>
    rows
      .map(({ url }) => url)
      .filter((url) => url.endsWith('.html') && new URL(url).pathname !== '/index.html')
      .sort((a, b) => a.localeCompare(b));
  const expected = pagesOf(runs.Dragline[0]);
  for (const [name, rounds] of Object.entries(runs)) {
    for (const found of rounds.map(pagesOf)) {
      if (found.join() === expected.join()) continue;
      const odd = [...found, ...expected].filter((url) => found.includes(url) !== expected.includes(url));
      throw new Error(
        `${name} found ${found.length} pages and Dragline ${expected.length}. For example: ${odd.slice(0, 5).join(' ')}`,
      );
    }
  }
  return runs.Scrapy[0].rows.length;
}

/** How many times the better peer's figure is Dragline's: the median of the rounds, and their range. */
function ratio({ Dragline, Scrapy, Crawlee }, figure) {
  const ratios = Dragline.map((run, round) => Math.min(Scrapy[round][figure], Crawlee[round][figure]) / run[figure]);
  return `${median(ratios).toFixed(1)} (${Math.min(...ratios).toFixed(1)} to ${Math.max(...ratios).toFixed(1)})`;
}

function summary(rounds) {
  const of = (figure) => median(rounds.map((run) => run[figure]));
  return `${of('cpu').toFixed(1)} / ${of('seconds').toFixed(1)} / ${of('megabytes').toFixed(0)}`;
}

console.log('Each crawler: CPU seconds / clock seconds / peak MB. Ratios: the better peer to Dragline.\n');
console.log(
  '| Site | Work | Pages | Dragline | Scrapy | Crawlee | CPU ratio | Clock ratio |\n|---|---|---|---|---|---|---|---|',
);
for (const work of options.work) {
  for (const site of options.site) {
    const runs = { Dragline: [], Scrapy: [], Crawlee: [] };
    await withNginx(MANUALS[site] ?? site, async (origin) => {
      for (let round = 0; round < Number(options.rounds); round++) {
        for (const [name, command] of Object.entries(
          commands(`${origin}/index.html`, work === 'fields' ? 'yes' : ''),
        )) {
          runs[name].push(await measure(command, (folder) => ({ rows: readJsonLines(join(folder, 'out.jsonl')) })));
        }
      }
    });
    console.log(
      `| ${[site, work, checkSamePages(runs), ...Object.values(runs).map(summary), ratio(runs, 'cpu'), ratio(runs, 'seconds')].join(' | ')} |`,
    );
  }
}
