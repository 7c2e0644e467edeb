import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { appTitles, memoryOf, processesWith, readOrEmpty, send, serveReactApp } from '../support/apps.ts';
import { dragline, startDragline } from '../support/cli.ts';
import { crawl } from '../support/crawl.ts';
import { tempFolder } from '../support/folder.ts';
import { serve } from '../support/site.ts';

/** Set RENDER_PAGES to run the test of kills on that many pages, and RENDER_MEMORY_PAGES to run the test of memory. */
const KILLED_PAGES = Number(process.env.RENDER_PAGES ?? 12);
const MEMORY_PAGES = Number(process.env.RENDER_MEMORY_PAGES ?? 0);

const exportedTitles = (folder: string) =>
  readFileSync(join(folder, 'out.jsonl'), 'utf8')
    .trimEnd()
    .split('\n')
    .map((line): string => JSON.parse(line).title)
    .sort();

test('a React app gives each page once though its browser and its crawl are killed, and no process is left', async () => {
  const crawlKills = Math.ceil(KILLED_PAGES / 40);
  const gap = Math.floor(KILLED_PAGES / (3 * crawlKills + 1));
  const [folder, temporary] = [tempFolder(), tempFolder()];
  const browsers = () => processesWith(temporary).filter(({ command }) => !/--type=|crashpad/.test(command));
  const [environments, commands]: [string[], string[]] = [[], []];
  let [served, kills, browserKills] = [0, 0, 0];
  let run: ReturnType<typeof startDragline>;
  const { origin, hits } = await serveReactApp(KILLED_PAGES, () => {
    if (++served % gap !== 0 || kills === 3 * crawlKills) return;
    if (++kills % 3 === 0) return void run.child.kill('SIGKILL');
    for (const { pid, command } of browsers()) {
      commands.push(command);
      environments.push(readOrEmpty(`/proc/${pid}/environ`));
      process.kill(pid, 'SIGKILL');
      browserKills++;
    }
  });
  const args = ['crawl', '--render', `${origin}/page/0`, '--crawl', 'c', '-o', 'out.jsonl'];
  for (let left = crawlKills; left >= 0; left--) {
    run = startDragline(folder, args, { env: { TMPDIR: temporary, AWS_SECRET_ACCESS_KEY: 'not-for-browsers' } });
    expect((await run.ended).code).toBe(left > 0 ? null : 0);
    await vi.waitFor(() => expect(processesWith(temporary)).toEqual([]), { timeout: 60_000, interval: 200 });
  }
  expect(exportedTitles(folder)).toEqual(appTitles(KILLED_PAGES));
  expect(browserKills).toBeGreaterThanOrEqual(2 * crawlKills);
  expect(environments.join()).not.toContain('not-for-browsers');
  // Our list of features takes the place of Playwright's, so it must keep up with that.
  const lists = Array.from(commands[0]!.matchAll(/--disable-features=([\w,]+)/g), ([, list]) => list!.split(','));
  expect(lists.at(-1)).toEqual(expect.arrayContaining(lists.at(-2)!));
  expect(hits.filter((hit) => hit === '/app.js')).toHaveLength(crawlKills + 1);
});

test('an app whose pages are fragments gives each once, and the cache tells them from the plain page', async () => {
  const script = `location.hash ||= '#/home';
    document.title = location.hash;
    document.body.innerHTML = ['#/home', '#/guide', '#/guide#part', '#top', '#/\\xfc', '#/%C3%BC'].map((href) => '<a href="' + href + '">Go</a>').join('');`;
  const { origin, hits } = await serve({ '/': `<body><script>${script}</script>` });
  const settings = { render: true, httpcacheEnabled: true };
  const first = await crawl(`${origin}/`, { settings });
  const titlesOf = async (seed: object) => {
    const { rows } = await crawl(`${origin}/`, seed, first.ports);
    return (await rows('pages')).map(({ url, title }) => `${url.slice(origin.length)} ${title}`).sort();
  };
  const pages = ['/#/%C3%BC #/%C3%BC', '/#/guide #/guide', '/#/home #/home'];
  const downloads = hits.length;
  expect(await titlesOf({ settings })).toEqual(pages);
  expect(hits).toHaveLength(downloads);
  expect(await titlesOf({ settings: { httpcacheEnabled: true } })).toEqual(['/ ']);

  const folder = tempFolder();
  const saved = await dragline(folder, ['fetch', `${origin}/#/guide`, '--render', '--save', 'guide.page']);
  expect(saved.code).toBe(0);
  expect(readFileSync(join(folder, 'guide.page'), 'utf8')).toContain('<title>#/guide</title>');
});

test('auto gets every row of a site where a tenth of the pages are shells, and renders under a quarter', async () => {
  const size = 50;
  const frame = (title: string, main: string) =>
    `<!doctype html><title>${title}</title><header><h1>Shop</h1></header><nav><a href=/>Home</a></nav>${main}` +
    '<div id=basket></div><footer>All rights reserved.</footer><script src=/site.js></script>';
  const shells = [
    '<div id=app></div>',
    '<main><p>Loading…</p></main>',
    `<h2>A product</h2><p>${'It is a very good one. '.repeat(20)}</p><div id=details></div>`,
  ];
  const { origin } = await serve((target) => {
    const fill = `const place = document.querySelector('#app, main:not(.whole), #details');
      if (place) place.textContent = document.title = 'Page ' + location.pathname.split('/')[2];`;
    if (target === '/site.js') return send('text/javascript', fill);
    const links = Array.from({ length: size - 1 }, (_, n) => `<a href=/item/${n + 1}>Item</a>`).join('');
    if (target === '/') return frame('Page 0', `<main class=whole>${links}</main>`);
    const n = Number(target.split('/')[2]);
    if (!n) return undefined;
    return n % 10 === 3 ? frame('', shells[n % 3]!) : frame(`Page ${n}`, `<main class=whole><p>It costs ${n}.</main>`);
  });
  const { rows, stats } = await crawl(`${origin}/`, { settings: { render: 'auto' } });
  expect((await rows('pages')).map(({ title }): string => title).sort()).toEqual(appTitles(size));
  expect(stats['rendered/shell']).toBe(4);
  expect(stats.rendered).toBeLessThan(size / 4);
  console.log(`${stats.rendered} of ${size} pages were rendered.`);
});

test.runIf(MEMORY_PAGES > 0)('memory stays flat', { timeout: 7_200_000 }, async () => {
  const [folder, temporary] = [tempFolder(), tempFolder()];
  const fifth = MEMORY_PAGES / 5;
  const peaks = Array.from({ length: 5 }, () => ({ crawl: 0, browser: 0 }));
  let served = 0;
  const { origin } = await serveReactApp(MEMORY_PAGES, () => {
    const peak = peaks[Math.floor(served++ / fifth)];
    if (!peak || served % 10 !== 0) return;
    peak.crawl = Math.max(peak.crawl, memoryOf([run.child.pid!]));
    peak.browser = Math.max(peak.browser, memoryOf(processesWith(temporary).map(({ pid }) => pid)));
  });
  const args = ['crawl', `${origin}/page/0`, '--render', '-o', 'out.jsonl'];
  const run = startDragline(folder, args, { env: { TMPDIR: temporary } });
  expect((await run.ended).code).toBe(0);
  console.table(peaks);
  expect(exportedTitles(folder)).toEqual(appTitles(MEMORY_PAGES));
  const total = (at: number) => peaks[at]!.crawl + peaks[at]!.browser;
  expect(total(4)).toBeLessThan(1.2 * total(1));
});

test('a listing and a product that scripts fill are read when rendered', async () => {
  const filled = (html: string) =>
    `<!doctype html><meta charset=utf-8><body><script>document.body.innerHTML = ${JSON.stringify(html)}</script>`;
  const cards = (...ns: number[]) =>
    `<ul>${ns.map((n) => `<li><h3><a href=/lamp/${n}>Oak lamp ${n}</a></h3><p>€${n}.00</p>`).join('')}</ul>`;
  const { origin } = await serve({
    '/': filled(`${cards(1, 2, 3)}<a href=/?page=2>Next</a>`),
    '/?page=2': filled(cards(4)),
    '/lamp/4': filled('<h1>Oak lamp 4</h1><p class=price>€4.00</p><button>Add to cart</button>'),
  });
  const listed = await crawl(`${origin}/`, { args: { list: true }, settings: { render: true } });
  expect((await listed.rows('dragline_records')).map(({ url }) => url)).toEqual(
    [1, 2, 3, 4].map((n) => `${origin}/lamp/${n}`),
  );
  const read = await crawl(`${origin}/lamp/4`, { args: { products: true }, settings: { render: true } });
  expect(await read.rows('dragline_products')).toMatchObject([{ name: 'Oak lamp 4', price: 4 }]);
});

test('links that a script makes are left out if they act, and given up if they are a trap', async () => {
  const link = (href: string, more = '') => `document.body.innerHTML += '<a href="${href}" ${more}>Go</a>';`;
  const home = [link('/logout'), link('/posts/1', 'data-method="delete"'), link('/?add-to-cart=3'), link('/about/')];
  const { origin, hits } = await serve((target) => {
    const script = target === '/' ? home.join('') : link('about/');
    return `<title>App</title><body><script>${script}</script>`;
  });
  const settings = { render: true, robotstxtObey: false, closespiderPagecount: 30 };
  const { stats, reason } = await crawl(`${origin}/`, { settings });
  expect([reason, stats['dropped/action link'], stats['skipped/trap']]).toEqual(['finished', 3, 1]);
  expect(hits.filter((hit) => !/^\/(?:about\/)*$|favicon/.test(hit))).toEqual([]);
});
