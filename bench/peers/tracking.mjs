// The share of a crawl's CPU time that goes to tracking changes. Options: --site NAME and --work NAME (repeatable), and --rounds N.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { DRAGLINE, median } from '../measure.mjs';
import { withNginx } from './nginx.mjs';
import { withSite } from './sites.mjs';

const { values: options } = parseArgs({
  options: {
    site: { type: 'string', multiple: true, default: ['postgresql', 'python', 'apache', 'large'] },
    work: { type: 'string', multiple: true, default: ['titles', 'fields'] },
    rounds: { type: 'string', default: '3' },
  },
});
const WORK = {
  titles: (url) => [url],
  fields: (url) => [join(import.meta.dirname, 'dragline-spider.ts'), '-a', `url=${url}`],
};
const PROBE = `--require=${join(import.meta.dirname, 'tracking-probe.cjs')}`;
const AT_ONCE = ['-s', 'CONCURRENT_REQUESTS=32', '-s', 'CONCURRENT_REQUESTS_PER_DOMAIN=32'];

/** Two crawls in one folder, each as the CPU milliseconds of its publishing and of its whole command. */
function crawlTwice(args) {
  const cwd = mkdtempSync(join(tmpdir(), 'dragline-bench-'));
  const command = [
    '-f',
    'whole %U %S',
    ...DRAGLINE.toSpliced(1, 0, PROBE),
    'crawl',
    ...args,
    ...AT_ONCE,
    '-O',
    'out.jsonl',
  ];
  const crawl = () => {
    const { status, stderr } = spawnSync('/usr/bin/time', command, { cwd, encoding: 'utf8', maxBuffer: 2 ** 28 });
    if (status !== 0) throw new Error(stderr.slice(-2000));
    const [, user, system] = /^whole (\S+) (\S+)$/m.exec(stderr).map(Number);
    return { publishing: Number(/publishing (\S+)$/m.exec(stderr)[1]), whole: 1000 * (user + system) };
  };
  try {
    return [crawl(), crawl()];
  } finally {
    rmSync(cwd, { recursive: true });
  }
}

const serving = (site, use) => withSite(site, (folder) => withNginx(folder, (origin) => use(`${origin}/index.html`)));
const rounds = (args) => Array.from({ length: Number(options.rounds) }, () => crawlTwice(args));

// A crawl that tracks nothing still records its end, at a cost that is the same for any site.
const untracked = await serving('page', (url) => rounds([url, '-s', 'TRACK_CHANGES=false']));
const unspared = median(untracked.flat().map(({ publishing }) => publishing));
for (const site of options.site) {
  for (const work of options.work) {
    const pairs = await serving(site, (url) => rounds(WORK[work](url)));
    const figures = ['first', 'second'].map((name, at) => {
      const ms = median(pairs.map((pair) => pair[at].publishing - unspared));
      const share = median(pairs.map((pair) => (pair[at].publishing - unspared) / pair[at].whole));
      return `${name} crawl ${(100 * share).toFixed(1)}% (${ms.toFixed(0)} ms)`;
    });
    console.log(`${site}, ${work}: ${figures.join(', ')}`);
  }
}
