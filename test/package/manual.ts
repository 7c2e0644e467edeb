import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect } from 'vitest';
import { send } from '../support/apps.ts';
import { serve } from '../support/site.ts';

const PIXEL = Buffer.from('47494638396101000100000000213b', 'hex');
const LAMPS = `<title>Lamps</title><main></main><button class=more>More</button><script>
  let shown = 0;
  const more = document.querySelector('.more');
  (more.onclick = () => setTimeout(() => {
    document.querySelector('main').innerHTML += '<div class=product><h3>Lamp ' + ++shown + '</h3><img src="/' + shown + '.gif"></div>';
    if (shown === 3) more.remove();
  }, 20))();
</script>`;
const sentence = 'A spider lays the frame of its web first, and then works inwards in a spiral.';
const guide = (title: string, rest: string) =>
  `<title>${title}</title><nav><a href=/guide/>Home</a></nav><main><h1>${title}</h1><p>${sentence}</p>${rest}</main>`;
const product = (sku: string, price: string) =>
  `<div class=product data-sku=${sku}><h3>Item ${sku}</h3><span class=price>${price}</span></div>`;
const json = (value: unknown) => send('application/json', JSON.stringify(value));

/** One server stands in for all the example hosts of the manual. */
async function serveExamples() {
  const shop = { price: '12,50 €' };
  let token = 0;
  const orders = (id: number, next: string | null) => (request, response) => {
    if (request.headers.authorization !== `Bearer t${token}`) return response.writeHead(401).end();
    token++;
    json({ orders: [{ id, total: 9.5 }], next })(request, response);
  };
  const image = (_, response) => response.writeHead(200, { 'content-type': 'image/gif' }).end(PIXEL);
  const { origin, hits } = await serve({
    '/': '<title>Books</title><h1>Poetry</h1><h3><a href=/odes>Odes</a></h3>',
    '/odes': '<title>Odes</title><h1>Odes</h1><p class=price>£12.50</p>',
    '/app': '<body><script>document.title = "Made by a script"</script>',
    '/catalogue': (request, response) =>
      send('text/html; charset=utf-8', `${product('a', shop.price)}<a rel=next href=/catalogue/2>Next</a>`)(
        request,
        response,
      ),
    '/catalogue/2': product('b', '3 €'),
    '/guide/': guide('Guide', '<p><a href=webs>Webs</a> <a href=gone>Gone</a>'),
    '/guide/webs': guide('Webs', `<h2 id=how>How</h2><p>${sentence}</p><pre>spin(3)</pre><p><a href=gone>Gone</a>`),
    '/token': async (request, response) => {
      const { password } = JSON.parse(await text(request));
      json({ token: password === 'open-sesame' ? `t${token}` : 'none' })(request, response);
    },
    '/orders': orders(1, '/orders/2'),
    '/orders/2': orders(2, null),
    '/lamps': LAMPS,
    '/1.gif': image,
    '/2.gif': image,
    '/3.gif': image,
  });
  return { origin, hits, shop };
}

/** Follows the README and the recipes in a project, as a reader would, and checks what each says will come of it. */
export async function expectManualToWork(folder: string, sh: (command: string) => Promise<string>) {
  const { origin, hits, shop } = await serveExamples();
  const read = (name: string) => readFileSync(join(folder, name), 'utf8').trim();
  const rows = (name: string) =>
    read(name)
      .split('\n')
      .map((line) => JSON.parse(line));
  const sections = ['README.md', 'docs/recipes.md'].flatMap((page) => readFileSync(page, 'utf8').split(/^## /m));
  const follow = async (heading: string, afterEach = () => {}) => {
    const section = sections.find((one) => one.startsWith(heading))!.replace(/https:\/\/\w+\.example/g, origin);
    let printed = '';
    for (const [, language, code] of section.matchAll(/^```(ts|sh)\n(.*?)^```/gms)) {
      if (language === 'ts') {
        const file = join(folder, /^\/\/ (\S+)/.exec(code!)![1]!);
        mkdirSync(dirname(file), { recursive: true });
        writeFileSync(file, code!);
      } else {
        // What needs an account is tried on the emulators.
        for (const line of code!.split('\n')) if (line && !/cdk |--stack/.test(line)) printed += await sh(line);
        afterEach();
      }
    }
    return printed;
  };

  expect(await follow('# Dragline')).toMatch(/Poetry\W+12.5/);
  expect(read('books.csv')).toContain('Odes,12.5,Poetry');
  expect(read('guide/guide/webs.md')).toContain('```\nspin(3)\n```');
  expect(rows('pages.jsonl')).toMatchObject([{ title: 'Made by a script' }]);

  await follow('Watch prices');
  shop.price = '9,99 €';
  expect(await follow('Watch prices')).toMatch(/a\W+9.99\W+b\W+3/);
  expect(rows('changes.jsonl')).toMatchObject([{ sku: 'a', changed_fields: { price: { old: 12.5, new: 9.99 } } }]);

  await follow('Turn a documentation site');
  expect(rows('chunks.jsonl')).toContainEqual(
    expect.objectContaining({ url: `${origin}/guide/webs#how`, headings: ['Webs', 'How'] }),
  );

  await follow('Find broken links');
  expect(read('broken.csv').match(/\/guide\/gone/g)).toHaveLength(2);

  await follow('Read an API');
  expect(read('orders.csv').split(/\r?\n/).sort()).toEqual(['1,9.5', '2,9.5', 'id,total']);

  await follow('Scrape a JavaScript shop');
  const lamps = read('lamps.csv').split(/\r?\n/).slice(1);
  expect(lamps.map((line) => readFileSync(join(folder, 'lamp-images', line.split(',')[1]!)))).toEqual([
    PIXEL,
    PIXEL,
    PIXEL,
  ]);

  const asked: number[] = [];
  await follow('Extract again', () => asked.push(hits.length));
  expect(rows('examples.jsonl')).toEqual([{ url: `${origin}/guide/webs`, code: 'spin(3)' }]);
  expect(asked[1]).toBe(asked[0]);

  const shipped = readdirSync(join(folder, 'node_modules/dragline/docs'));
  expect(shipped).toEqual(expect.arrayContaining(read('AGENTS.md').match(/(?<=`)[\w-]+\.md/g)!));
}
