// Runs Dragline and its peers in turn on the same work.
//   --work NAME          see WORKS; repeatable
//   --site NAME|FOLDER   see sites.mjs; repeatable
//   --pages FILE|FOLDER  saved pages, which add the site `real`; see real-site.mjs
//   --node PATH          a Node to run Dragline on; repeatable, and each has its rows against the same runs of the peers
//   --rounds 5
//   --peer-rounds N      runs the peers in the first N rounds only, which leaves the ratios without intervals
import { buildSync } from 'esbuild';
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { DRAGLINE, geometricMean, measure, median, readJsonLines, withInterval } from '../measure.mjs';
import { withNginx } from './nginx.mjs';
import { withSite } from './sites.mjs';

const { values: options } = parseArgs({
  options: {
    rounds: { type: 'string', default: '5' },
    'peer-rounds': { type: 'string', default: 'Infinity' },
    site: { type: 'string', multiple: true },
    work: { type: 'string', multiple: true },
    pages: { type: 'string' },
    node: { type: 'string', multiple: true, default: [process.execPath] },
  },
});
if (options.site?.includes('real') && !options.pages) throw new Error('The site `real` needs --pages.');

/** The Node of each of Dragline's rows, by the row's name. */
const OURS = new Map(
  options.node.map((node) => [`Dragline on ${execFileSync(node, ['--version']).toString().trim()}`, node]),
);
const BARE = 'Bare loop';
const isOurs = (name) => OURS.has(name) || name === BARE;
const MANUALS = ['postgresql', 'python', 'apache'];
const here = (name) => fileURLToPath(new URL(name, import.meta.url));
const settings = (...pairs) => pairs.flatMap((pair) => ['-s', pair]);

/** One file, as the product is, in a place from which it finds its packages. */
const bareLoop = here('../../node_modules/.cache/bare-loop.cjs');
const content = here('../../dist/packed/content.cjs');
buildSync({
  entryPoints: [here('bare-loop.ts')],
  outfile: bareLoop,
  bundle: true,
  platform: 'node',
  external: ['lmdb'],
  define: { 'import.meta.url': JSON.stringify(content) },
});
const bare = (url, work) => [options.node[0], bareLoop, url, work];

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
const selecting = (work, command, ...more) => ({
  sites: [...MANUALS, ...more, ...(options.pages ? ['real'] : [])],
  commands: (url, site) => ({
    Dragline: command(url),
    [BARE]: bare(url, work),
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
  titles: selecting('titles', dragline, 'large'),
  fields: selecting('fields', fields),
  markdown: {
    sites: MANUALS,
    commands: (url) => ({
      Dragline: dragline(url, '--content'),
      [BARE]: bare(url, 'markdown'),
      Crawlee: crawlee(url, 'markdown'),
    }),
  },
  render: rendering('app', 'true'),
  auto: rendering('mixed', 'auto'),
  'fields-cores': cores(['large'], fields),
  'markdown-cores': cores(['apache'], (url) => dragline(url, '--content')),
};

/**
 * Two kinds of page are not compared: folders, to which only the site spider follows links, and the front page, which in
 * Apache's manual is a refresh that only Crawlee stores. Nor is a folder's index among documents, as Dragline exports it
 * under the folder's URL if it has met both.
 */
function pagesIn(folder, areDocuments) {
  const urls = readJsonLines(join(folder, 'out.jsonl')).map(({ url }) => url);
  const index = areDocuments ? /\/index\.html$/ : /^\/index\.html$/;
  const pages = urls.filter((url) => url.endsWith('.html') && !index.test(new URL(url).pathname));
  return { count: urls.length, pages: pages.sort((a, b) => a.localeCompare(b)) };
}

/** Throws unless a run found the pages of the first, each once. */
function checkSamePages(name, { pages }, { pages: expected }) {
  if (pages.join() === expected.join()) return;
  const odd = [...pages, ...expected].filter((url) => pages.includes(url) !== expected.includes(url));
  throw new Error(`${name} found ${pages.length} pages, not ${expected.length}, such as ${odd.slice(0, 5).join(' ')}`);
}

/** A work's commands, with Dragline's once for each Node. */
function entrants({ Dragline: command, ...peers }, variables) {
  const ours = [...OURS].map(([name, node]) => [name, command.map((part) => (part === DRAGLINE[0] ? node : part))]);
  return [...ours, ...Object.entries(peers)].map(([name, words]) => [name, ['env', ...variables, ...words]]);
}

/** Each round's runs by crawler. Only the better peer matters, so one that is a fifth behind it is not run again. */
async function race(commands, count) {
  const rounds = [];
  const areDocuments = commands.some(([, command]) => command.includes('--content'));
  let first;
  for (let left = commands; rounds.length < count; left.reverse()) {
    const runs = {};
    rounds.push(runs);
    for (const [name, command] of left) {
      runs[name] = await measure(command, (folder) => pagesIn(folder, areDocuments));
      checkSamePages(name, runs[name], (first ??= runs[name]));
    }
    const arePeersDone = rounds.length >= Number(options['peer-rounds']);
    left = left.filter(([name]) => isOurs(name) || (!arePeersDone && runs[name].cpu < 1.2 * best(runs, 'cpu')));
  }
  return rounds;
}

const peersIn = (runs) => Object.keys(runs).filter((name) => !isOurs(name));
const best = (runs, figure) => Math.min(...peersIn(runs).map((name) => runs[name][figure]));
const medianOf = (rounds, name, figure) => median(rounds.flatMap((runs) => runs[name]?.[figure] ?? []));

/** One for each round, or that of the medians if the peers sat some out. */
function ratios(rounds, name, figure) {
  if (peersIn(rounds.at(-1)).length > 0) return rounds.map((runs) => best(runs, figure) / runs[name][figure]);
  const peers = peersIn(rounds[0]).map((peer) => medianOf(rounds, peer, figure));
  return [Math.min(...peers) / medianOf(rounds, name, figure)];
}

function summary(rounds, name) {
  const of = (figure) => medianOf(rounds, name, figure);
  return `${name} ${of('cpu').toFixed(2)} / ${of('seconds').toFixed(1)} / ${of('megabytes').toFixed(0)}`;
}

console.log('Each crawler: CPU seconds / clock seconds / peak MB. Ratios: the better peer to Dragline.\n');
console.log('| Work | Site | Pages | Medians | CPU ratio | Clock ratio |\n|---|---|---|---|---|---|');
const print = (...cells) => console.log(`| ${cells.join(' | ')} |`);
for (const work of options.work ?? Object.keys(WORKS)) {
  const { sites, commands, rounds: count = Number(options.rounds) } = WORKS[work];
  const onManuals = [];
  for (const site of options.site ?? sites) {
    const run = (origin, trust) => race(entrants(commands(`${origin}/index.html`, site), trust), count);
    const rounds = await withSite(site, (folder) => withNginx(folder, run, site === 'real'), options.pages);
    const peers = peersIn(rounds[0]);
    for (const name of Object.keys(rounds[0]).filter(isOurs)) {
      const cpus = rounds.map((runs) => runs[name].cpu);
      const figures =
        peers.length > 0
          ? ['cpu', 'seconds'].map((figure) => withInterval(ratios(rounds, name, figure), 2))
          : [`${withInterval(cpus, 2)} s`, ''];
      print(
        work,
        site,
        rounds[0][name].count,
        [name, ...peers].map((one) => summary(rounds, one)).join('; '),
        ...figures,
      );
    }
    if (MANUALS.includes(site)) onManuals.push(rounds);
  }
  for (const name of onManuals.length > 1 ? Object.keys(onManuals[0][0]).filter(isOurs) : []) {
    const each = onManuals.map((rounds) => ratios(rounds, name, 'cpu'));
    const means = each[0].map((_, round) => geometricMean(each.map((all) => all[round])));
    print(work, 'geometric mean of the manuals', '', name, withInterval(means, 2), '');
  }
}
