// Runs Dragline and its peers in turn on the same work.
// Options: --rounds 5, --work NAME (see WORKS) and --site NAME|FOLDER (see sites.mjs), the last two repeatable.
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { DRAGLINE, geometricMean, measure, median, readJsonLines, withInterval } from '../measure.mjs';
import { withNginx } from './nginx.mjs';
import { withSite } from './sites.mjs';

const MANUALS = ['postgresql', 'python', 'apache'];
const here = (name) => fileURLToPath(new URL(name, import.meta.url));
const settings = (...pairs) => pairs.flatMap((pair) => ['-s', pair]);

const dragline = (...args) => [
  ...DRAGLINE,
  'crawl',
  ...args,
  ...settings('CONCURRENT_REQUESTS=32', 'CONCURRENT_REQUESTS_PER_DOMAIN=32'),
  '-o',
  'out.jsonl',
];
const fields = (url, ...rest) => dragline(here('dragline-spider.ts'), '-a', `url=${url}`, ...rest);
const crawlee = (url, work) => [process.execPath, here('crawlee-spider.mjs'), url, work];
function scrapy(url, work) {
  const program = ['env', 'PYTHONDONTWRITEBYTECODE=1', join(process.env.DRAGLINE_TOOLS, 'scrapy/bin/scrapy')];
  return [
    ...program,
    'runspider',
    here('scrapy_spider.py'),
    '-a',
    `url=${url}`,
    '-a',
    `work=${work}`,
    '-o',
    'out.jsonl',
  ];
}
/** A browser leaves orphans, whose time counts only if the first process of a namespace of its own waits for them. */
const withOrphans = (command) => ['unshare', '-pf', '--mount-proc', 'sh', '-c', '"$@" && sleep 0.5', '-', ...command];
const rendering = (site, mode) => ({
  sites: [site],
  commands: (url) => ({
    Dragline: withOrphans(dragline(url, ...settings(`RENDER=${mode}`))),
    Crawlee: withOrphans([process.execPath, here('crawlee-browser.mjs'), url]),
  }),
});
/** Crawlee is the slower on every manual, and would take minutes on the large site. */
const selecting = (work, command) => ({
  sites: [...MANUALS, 'large'],
  commands: (url, site) => ({
    Dragline: command(url),
    Scrapy: scrapy(url, work),
    ...(site !== 'large' && { Crawlee: crawlee(url, work) }),
  }),
});
const cores = (sites, command) => ({
  sites,
  commands: (url) => ({ Dragline: command(url), 'One core': ['taskset', '-c', '0', ...command(url)] }),
});

const WORKS = {
  start: { sites: ['page'], rounds: 20, commands: (url) => ({ Dragline: dragline(url) }) },
  titles: selecting('titles', dragline),
  fields: selecting('fields', fields),
  markdown: {
    sites: MANUALS,
    commands: (url) => ({ Dragline: dragline(url, '--content'), Crawlee: crawlee(url, 'markdown') }),
  },
  render: rendering('app', 'true'),
  auto: rendering('mixed', 'auto'),
  'fields-cores': cores(['large'], fields),
  'markdown-cores': cores(['apache'], (url) => dragline(url, '--content')),
};

const { values: options } = parseArgs({
  options: {
    rounds: { type: 'string', default: '5' },
    site: { type: 'string', multiple: true },
    work: { type: 'string', multiple: true, default: Object.keys(WORKS) },
  },
});

/**
 * Two kinds of page are not compared: folders, to which only the site spider follows links, and the front page, which in
 * Apache's manual is a refresh that only Crawlee stores.
 */
function pagesIn(folder) {
  const urls = readJsonLines(join(folder, 'out.jsonl')).map(({ url }) => url);
  const pages = urls.filter((url) => url.endsWith('.html') && new URL(url).pathname !== '/index.html');
  return { count: urls.length, pages: pages.sort((a, b) => a.localeCompare(b)) };
}

/** Throws unless a run found the pages of the first, each once. */
function checkSamePages(name, { pages }, { pages: expected }) {
  if (pages.join() === expected.join()) return;
  const odd = [...pages, ...expected].filter((url) => pages.includes(url) !== expected.includes(url));
  throw new Error(`${name} found ${pages.length} pages, not ${expected.length}, such as ${odd.slice(0, 5).join(' ')}`);
}

/** Each round's runs by crawler. Only the better peer matters, so one that is a fifth behind it is not run again. */
async function race(commands, count) {
  const rounds = [];
  for (let names = Object.keys(commands); rounds.length < count; names.reverse()) {
    const runs = {};
    rounds.push(runs);
    for (const name of names) {
      runs[name] = await measure(commands[name], pagesIn);
      checkSamePages(name, runs[name], rounds[0].Dragline);
    }
    names = names.filter((name) => name === 'Dragline' || runs[name].cpu < 1.2 * best(runs, 'cpu'));
  }
  return rounds;
}

const best = (runs, figure) =>
  Math.min(...Object.values(runs).flatMap((run) => (run === runs.Dragline ? [] : run[figure])));
const ratios = (rounds, figure) => rounds.map((runs) => best(runs, figure) / runs.Dragline[figure]);

function summary(rounds, name) {
  const of = (figure) => median(rounds.flatMap((runs) => runs[name]?.[figure] ?? []));
  return `${name} ${of('cpu').toFixed(1)} / ${of('seconds').toFixed(1)} / ${of('megabytes').toFixed(0)}`;
}

console.log('Each crawler: CPU seconds / clock seconds / peak MB. Ratios: the better peer to Dragline.\n');
console.log('| Work | Site | Pages | Medians | CPU ratio | Clock ratio |\n|---|---|---|---|---|---|');
const print = (...cells) => console.log(`| ${cells.join(' | ')} |`);
for (const work of options.work) {
  const { sites, commands, rounds: count = Number(options.rounds) } = WORKS[work];
  const onManuals = [];
  for (const site of options.site ?? sites) {
    const rounds = await withSite(site, (folder) =>
      withNginx(folder, (origin) => race(commands(`${origin}/index.html`, site), count)),
    );
    const names = Object.keys(rounds[0]);
    const cpus = rounds.map((runs) => runs.Dragline.cpu);
    const figures =
      names.length > 1
        ? ['cpu', 'seconds'].map((figure) => withInterval(ratios(rounds, figure), 2))
        : [`${withInterval(cpus, 2)} s`, ''];
    print(work, site, rounds[0].Dragline.count, names.map((name) => summary(rounds, name)).join('; '), ...figures);
    if (MANUALS.includes(site)) onManuals.push(ratios(rounds, 'cpu'));
  }
  if (onManuals.length > 1) {
    const means = onManuals[0].map((_, round) => geometricMean(onManuals.map((all) => all[round])));
    print(work, 'geometric mean of the manuals', '', '', withInterval(means, 2), '');
  }
}
