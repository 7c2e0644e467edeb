import { expect, test } from 'vitest';
import { defineItem, defineSpider, z } from '../../lib/index.ts';
import { send } from '../support/apps.ts';
import { dragline } from '../support/cli.ts';
import { tempFolder } from '../support/folder.ts';
import { crawl } from '../support/crawl.ts';
import { expectCase, PAGE_CASES, type PageCase, readCase } from '../support/page-cases.ts';
import { serve } from '../support/site.ts';

const Read = defineItem('read', { id: z.string(), json: z.string() });

function own(id: string, html: string, read: string, equals: unknown, more: Partial<PageCase> = {}): PageCase {
  const routes = { [`/${id}`]: { headers: { 'content-type': 'text/html' }, body: `<!doctype html>${html}` } };
  return { id, about: id, routes, start: `/${id}`, render: true, read, expect: { equals }, ...more };
}

const CASES = [
  ...PAGE_CASES.filter(({ render }) => render),
  own(
    'pane-that-reuses-its-rows',
    `<div id=pane style="height:300px;overflow:auto"><ul id=list style="position:relative;height:1800px;margin:0">${'<li style="position:absolute;height:30px">x'.repeat(12)}</ul></div>
    <script>(pane.onscroll = () => { const first = Math.min(48, Math.floor(pane.scrollTop / 30));
      for (let n = first; n < first + 12; n++) { const row = list.children[n % 12]; row.style.top = n * 30 + 'px'; row.firstChild.data = n % 5 ? n : 'same'; } })()</script>`,
    `response.css('li::text').getAll()`,
    Array.from({ length: 60 }, (_, n) => (n % 5 ? String(n) : 'same')),
    { renderOptions: { scroll: true } },
  ),
  own(
    'service-worker-with-no-check',
    `<p id=app>Loading</p><script>navigator.serviceWorker.register('w.js').then(() => navigator.serviceWorker.ready).then(() => app.textContent = 'Here')</script>`,
    `response.css('#app').toText()`,
    'Here',
  ),
  own(
    'anchor-with-a-slash',
    `<a href="#tag/pets">Pets</a><h2 id="tag/pets">Pets</h2>`,
    `response.css('h2').toText()`,
    ['Pets'],
    { followLinks: 'a' },
  ),
];

test('each rendered case gives what a visitor sees', async () => {
  const routes: PageCase['routes'] = Object.assign({}, ...CASES.map((one) => one.routes));
  const { origin } = await serve(
    (path) => routes[path] && send(routes[path].headers['content-type']!, routes[path].body!),
  );
  const { rows } = await crawl(
    defineSpider({
      name: 'cases',
      items: [Read],
      startRequests() {
        return CASES.map(({ start, renderOptions }) =>
          this.request(origin + start, 'parse', { render: renderOptions ?? true }),
        );
      },
      callbacks: {
        *parse(response) {
          const one = CASES.find(({ start }) => start === new URL(response.url).pathname)!;
          yield Read({ id: one.id, json: JSON.stringify(readCase(one, response)) });
          if (one.followLinks) yield* response.followAll(response.css(one.followLinks), 'parse', { render: true });
        },
      },
    }),
  );
  const read = await rows('read');
  const failures = CASES.flatMap((one) => {
    const values = read.filter(({ id }) => id === one.id).map(({ json }) => JSON.parse(json as string));
    try {
      expectCase(one, one.followLinks ? values : values[0]);
      return [];
    } catch {
      return `${one.id}: ${JSON.stringify(values)}`;
    }
  });
  expect(failures).toEqual([]);
});

test('--wait-for and --scroll render a site with no code', async () => {
  const { origin } = await serve({
    '/': `<main id=app></main><div style="height:3000px"></div><script>
      setTimeout(() => (app.innerHTML = '<p>Late</p>', onscroll = () => app.append((onscroll = null) ?? 'Low')), 1000)</script>`,
  });
  const { stdout, stderr } = await dragline(tempFolder(), [
    'crawl',
    origin,
    '--keep',
    'main',
    '--wait-for',
    'main p',
    '--scroll',
    '-o',
    '-',
  ]);
  expect(JSON.parse(stdout).text, stderr).toBe('Late\n\nLow');
});
