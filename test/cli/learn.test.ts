import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { literal } from '../../lib/cli/output/literal.ts';
import { dragline } from '../support/cli.ts';
import { LAMPS, openLampShop } from '../support/lamp-shop.ts';
import { serve } from '../support/site.ts';
import { enterFolder, run } from './run.ts';

const source = () => readFileSync('spiders/lamps.ts', 'utf8');
const crawl = (...args: string[]) => dragline('.', ['crawl', 'lamps', ...args]);
const parsed = (text: string) =>
  text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

test('a learned spider crawls the shop, is held after a redesign, and once repaired reports no change', async () => {
  const { origin, state, learn, hits } = await openLampShop();
  enterFolder();
  const learned = await run(...learn);
  expect(learned, learned.stderr).toMatchObject({ code: 0, stdout: expect.stringMatching(/Oak lamp +24.5 +0047/) });
  expect(hits).toHaveLength(7);
  expect(source()).toContain(`name: 'h1',\n        price: '.price',\n        sku: '//th[normalize-space()="Article"]`);
  const { stdout } = await crawl('-o', '-');
  expect(parsed(stdout).sort((a, b) => a.price - b.price)).toEqual(
    LAMPS.map(({ id, day, ...lamp }) => ({
      ...lamp,
      url: `${origin}/lamp/${id}`,
      image: `${origin}/img/${id}.jpg`,
      since: `2024-03-${day}T00:00:00.000Z`,
    })),
  );
  expect(await run('repair', 'lamps')).toMatchObject({ code: 0, stderr: expect.stringContaining('No field') });

  state.design = 'new';
  expect(await crawl()).toMatchObject({ code: 1, stderr: expect.stringMatching(/is held.*"dragline repair lamps"/) });
  const before = source();
  const proposed = await run('repair', 'lamps');
  expect(proposed.stdout).toMatch(/price +\.price +\[data-testid="amount"\] +8 of 8 pages/);
  expect(proposed.stdout).not.toMatch(/^name/m);
  expect(source()).toBe(before);
  expect(await run('repair', 'lamps', '--write')).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('Mended 5'),
  });
  expect(readdirSync('spiders')).toEqual(['lamps.ts']);
  expect((await crawl()).code).toBe(0);
  expect(await run('changes')).toMatchObject({ code: 0, stdout: '' });
}, 90_000);

test('repair edits css() calls, only proposes for other code, and never takes a struck-out price', async () => {
  const { origin, state } = await openLampShop();
  enterFolder({
    'spiders/lamps.ts': `import { defineItem, defineSpider, parsePrice, z } from 'dragline';
      const Lamp = defineItem('lamps', { price: z.number(), tags: z.array(z.string()), currency: z.string() });
      const TAGS = '.tags li::text';
      export default defineSpider({ name: 'lamps', items: [Lamp], startUrls: [1, 2, 3].map((id) => '${origin}/lamp/' + id),
        callbacks: { *parse(response) {
          const price = parsePrice(response.css('.price::text').get())!.amount;
          yield Lamp({ price, tags: response.css(TAGS).getAll(), currency: 'EUR' });
        } } });`,
  });
  expect(await run('repair', 'lamps')).toMatchObject({ code: 2 });
  expect((await crawl()).code).toBe(0);
  const before = source();
  Object.assign(state, { design: 'new', discount: 5 });
  expect((await run('repair', 'lamps', '--write')).stdout).toMatch(/price +\.price::text +\(none found\)/);
  expect(source()).toBe(before);

  state.discount = 0;
  const { code, stdout, stderr } = await run('repair', 'lamps', '--write');
  expect(source()).toBe(before.replace('.price::text', '[data-testid="amount"]::text'));
  expect(stdout).toMatch(/tags +\(unknown\) +\.chips li +3 of 3 pages/);
  expect(stdout).not.toContain('currency');
  expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining('tags: its selector is not a literal') });
}, 60_000);

test("repair mends a listing's spider, and keeps empty a field that a page lacked", async () => {
  let isNew = false;
  const { origin } = await serve((target) => {
    const at = Number(target.slice(1));
    if (!at) return undefined;
    const cards = [1, 2, 3]
      .map((n) => `<li><b class="${isNew ? 'heading' : 'name'}">Lamp ${at}-${n}</b></li>`)
      .join('');
    const offer = at % 2 ? `Offer ${at}` : '';
    const banner = isNew
      ? `<p class="offer-text ${offer && 'deal'}">${offer || 'Welcome'}</p>`
      : `<p class="offer">${offer}</p>`;
    return `${banner}<ul>${cards}</ul>`;
  });
  enterFolder({
    'spiders/lamps.ts': `import { defineItem, defineSpider, z } from 'dragline';
      const Lamp = defineItem('lamps', { name: z.string().optional() });
      const Offer = defineItem('offers', { offer: z.string().nullable() });
      export default defineSpider({ name: 'lamps', items: [Lamp, Offer], startUrls: [1, 2, 3, 4].map((id) => '${origin}/' + id),
        callbacks: { *parse(response) {
          yield Offer(response.extract({ offer: '.offer' }));
          for (const card of response.css('li')) yield Lamp({ name: card.css('.name::text').get() });
        } } });`,
  });
  expect((await crawl()).code).toBe(0);
  const before = source();
  isNew = true;
  expect((await run('repair', 'lamps', '--write')).code).toBe(0);
  expect(source()).toBe(before.replace('.name::', '.heading::').replace("'.offer'", "'.deal'"));
}, 60_000);

test('repair finds a field that few pages have', async () => {
  let kind = 'was';
  const { origin } = await serve((target) => {
    const at = Number(target.slice(1));
    return at ? `<h1>Lamp ${at}</h1>${at % 40 ? '' : `<p class="${kind}">Once €${at}</p>`}` : undefined;
  });
  enterFolder({
    'spiders/lamps.ts': `import { defineItem, defineSpider, z } from 'dragline';
      const Lamp = defineItem('lamps', { title: z.string().nullable(), was: z.string().nullable() });
      export default defineSpider({ name: 'lamps', items: [Lamp], startUrls: Array.from({ length: 80 }, (_, n) => '${origin}/' + (n + 1)),
        callbacks: { *parse(response) { yield Lamp(response.extract({ title: 'h1', was: '.was' })); } } });`,
  });
  expect((await crawl()).code).toBe(0);
  const before = source();
  kind = 'former';
  expect((await run('repair', 'lamps', '--write')).code).toBe(0);
  expect(source()).toBe(before.replace("'.was'", "'.former'"));
}, 60_000);

test('learn refuses what it cannot learn, says why, and writes nothing', async () => {
  const { origin } = await openLampShop();
  enterFolder();
  const lamp = `${origin}/lamp/4`;
  const mistakes: [string[], RegExp][] = [
    [[lamp, 'name=Oak lamps'], /nearest texts are:\n +"Oak lamp"/],
    [[`${origin}/empty`, 'name=Oak lamp'], /add --render/],
    [[lamp, 'name=Oak', 'lamp'], /Quote a value/],
    [[lamp], /give values/],
    [[lamp, 'my name=Oak lamp'], /cannot name a field/],
    [[lamp, 'crawl_id=Oak lamp'], /crawl_id/],
    [[lamp, 'name=Oak lamp', '--from', `${origin}/empty`], /no links to pages like/],
    [[`${origin}/gone`, 'name=Oak lamp'], /status 404/],
  ];
  for (const [args, message] of mistakes) {
    const { code, stderr } = await run('learn', 'lamps', ...args);
    expect(stderr).toMatch(message);
    expect(code).toBeGreaterThan(0);
  }
  expect(existsSync('spiders')).toBe(false);
  expect((await run('learn', 'lamps', lamp, 'name=Oak lamp', `${origin}/lamp/5`, 'price=€25.50')).code).toBe(0);
  expect(source()).toContain("price: '.price'");
  expect(source()).toContain("'lamps.price': 0.5");
  writeFileSync('spiders/lamps.ts', 'mine');
  expect((await run('learn', 'lamps', lamp, 'name=Oak lamp')).stderr).toContain('already exists');
  expect(source()).toBe('mine');
});

test("learn waits out robots.txt's delay between pages", async () => {
  const times: number[] = [];
  const { origin } = await serve((target) => {
    if (target === '/robots.txt') return 'User-agent: *\nCrawl-delay: 0.2';
    times.push(Date.now());
    return `<h1>Page ${target}</h1>`;
  });
  enterFolder();
  await run('learn', 'pages', `${origin}/a`, 'name=Page /a', `${origin}/b`, 'name=Page /b');
  expect(times[1]! - times[0]!).toBeGreaterThanOrEqual(195);
});

test.each([
  ["it's", `"it's"`],
  [`"a" 'b' \\`, String.raw`'"a" \'b\' \\'`],
  ['a\n${b}', String.raw`'a\n` + "${b}'"],
])('scraped text stays text in the code that is written: %j', (text, code) => expect(literal(text)).toBe(code));
