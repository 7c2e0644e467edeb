import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished } from 'vitest';
import { startPostgres } from '../delivery/postgres.ts';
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
const BOOKS = Object.entries({ Odes: '£12.50', Elegies: '£7.50', Sonnets: '£4.00' });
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
    '/all': `<title>Books</title><main><h1>Poetry</h1>${BOOKS.map(([title, price]) => `<article><h3><a href=/${title}>${title}</a></h3><p class=price>${price}</p></article>`).join('')}</main>`,
    ...Object.fromEntries(BOOKS.map(([title, price]) => [`/${title}`, `<h1>${title}</h1><p class=price>${price}</p>`])),
    '/embed': json([1, 2]),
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
  const postgres = await startPostgres();
  onTestFinished(postgres.remove);
  const { url, sql } = await postgres.database();
  const environment = `export DATABASE_URL=${url} AWS_ENDPOINT_URL=${origin} AWS_ENDPOINT_URL_STS=${origin};`;
  const unfollowed = new Set(sections.slice(sections.findIndex((one) => one.startsWith('# Recipes')) + 1));
  const follow = async (heading: string, afterEach = () => {}, left = /^$/) => {
    const section = sections.find((one) => one.startsWith(heading))!;
    unfollowed.delete(section);
    let printed = '';
    for (const [, language, code] of section
      .replace(/https:\/\/\w+\.example/g, origin)
      .matchAll(/^```(\w+)\n(.*?)^```/gms)) {
      if (language === 'sql') await sql(code!);
      else if (language === 'sh') {
        for (const line of code!.split('\n')) {
          // What needs an account is tried on the emulators. A deploy is run as far as its template.
          if (!line || line.includes('--stack') || left.test(line)) continue;
          printed += await sh(environment + line.replace('cdk deploy', 'cdk synth --quiet --no-notices'));
        }
        afterEach();
      } else {
        const file = join(folder, /^\/\/ (\S+)/.exec(code!)![1]!);
        mkdirSync(dirname(file), { recursive: true });
        writeFileSync(file, code!);
      }
    }
    return printed;
  };

  // The project was made by the README's first line, from this test's own tarball or URL.
  await follow('# Dragline', undefined, /^npm init -y && npm install \S+\.tgz && npx dragline init$/);
  expect(read('list.csv')).toMatch(/Odes.*£12.50[^]*Elegies.*£7.50/);
  expect(read('books.csv')).toContain('Odes,12.5');
  expect(await sql('SELECT title, price FROM books ORDER BY 1')).toEqual([
    { title: 'Elegies', price: 7.5 },
    { title: 'Odes', price: 12.5 },
    { title: 'Sonnets', price: 4 },
  ]);
  expect(read('dragline.tables.json')).toContain('"books"');

  expect(await follow('What else it does')).toMatch(/\b8(?:\.0)?\s[^]*\/guide\/webs\n/);
  expect(read('guide/guide/webs.md')).toContain('```\nspin(3)\n```');
  expect(rows('pages.jsonl')).toMatchObject([{ title: 'Made by a script' }]);

  await follow('Watch prices');
  expect(read('cdk.out/Shop.template.json')).toContain('cron(0 3 * * ? *)');
  shop.price = '9,99 €';
  expect(await follow('Watch prices', undefined, /cdk/)).toMatch(/a\W+9.99\W+b\W+3/);
  expect(rows('changes.jsonl')).toMatchObject([{ sku: 'a', changed_fields: { price: { old: 12.5, new: 9.99 } } }]);
  expect(await sql('SELECT sku, price FROM prices ORDER BY 1')).toEqual([
    { sku: 'a', price: 9.99 },
    { sku: 'b', price: 3 },
  ]);

  await follow('Turn a documentation site');
  const how = { url: `${origin}/guide/webs#how`, headings: ['Webs', 'How'] };
  expect(rows('chunks.jsonl')).toContainEqual(expect.objectContaining(how));

  await follow('Keep a pgvector index');
  const indexed = () => sql('SELECT url, headings, embedding::text FROM chunks ORDER BY 1');
  const chunks = await indexed();
  expect(chunks).toEqual([
    { url: `${origin}/guide/`, headings: ['Guide'], embedding: '[1,2]' },
    { url: `${origin}/guide/webs`, headings: ['Webs'], embedding: '[1,2]' },
  ]);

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

  expect(await indexed()).toEqual(chunks);
  expect([...unfollowed]).toEqual([]);
  await sh('npx --no tsc');

  const shipped = readdirSync(join(folder, 'node_modules/dragline/docs'));
  expect(shipped).toEqual(expect.arrayContaining(read('AGENTS.md').match(/(?<=`)[\w-]+\.md/g)!));
}
