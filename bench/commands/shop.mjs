// A generated shop on loopback, and a project that crawls it. Both grow with `pages`.
import { once } from 'node:events';
import { createServer } from 'node:http';

const WORDS =
  'oak brass linen shade cable bulb warm light desk floor wall steel glass arm base switch room glow turned with for the and'.split(
    ' ',
  );
const PER_LISTING = 25;

function words(seed, count) {
  const next = () => WORDS[((seed = (Math.imul(seed, 1103515245) + 12345) >>> 0) >>> 16) % WORDS.length];
  return Array.from({ length: count }, next).join(' ');
}
const times = (count, make) => Array.from({ length: count }, (_, at) => make(at)).join('\n');
const prose = (seed, count) => times(count, (at) => `<p>${words(seed * 31 + at, 60)}.</p>`);
const frame = (title, body) =>
  `<!doctype html><html lang=en><meta charset=utf-8><title>${title}</title>
  <nav>${times(20, (at) => `<a href="/list/0#${at}">${words(at, 2)}</a>`)}</nav><main>${body}</main><footer>${words(1, 30)}</footer>`;

export const nameOf = (id) => `Lamp ${id} ${words(id, 2)}`;
export const priceOf = (id, day = 0) => (10 + (id % 90) + (id % 10 === 3 ? day : 0) + 0.5).toFixed(2);

/** `state` has the day, on which a tenth of the prices depend, how many products are on sale, and the design. */
export async function openShop(pages) {
  const state = { day: 0, stock: pages, isRedesigned: false };
  const card = (id) =>
    `<li class=card><h3><a href="/lamp/${id}">${nameOf(id)}</a></h3><span class=cost>€${priceOf(id, state.day)}</span></li>`;
  const routes = {
    // One product in fifty is gone.
    lamp: (id) =>
      id % 50 !== 7 &&
      frame(
        nameOf(id),
        `<h1>${nameOf(id)}</h1><p class=${state.isRedesigned ? 'amount' : 'price'}>€${priceOf(id, state.day)}</p>
        <button>Add to cart</button><section class=about>${prose(id, 4 + (id % 17))}</section>`,
      ),
    list(at) {
      const first = at * PER_LISTING;
      const next = first + PER_LISTING < state.stock ? `<a rel=next href="/list/${at + 1}">Next</a>` : '';
      return frame(
        'Lamps',
        `<ul>${times(Math.min(PER_LISTING, state.stock - first), (n) => card(first + n))}</ul>${next}`,
      );
    },
    long: () =>
      frame(
        'All',
        times(pages, (id) => `<h2>${nameOf(id)}</h2>${prose(id, 2)}<ul>${card(id)}</ul>`),
      ),
    'sitemap.xml': () => `<urlset>${times(pages * 20, (id) => `<url><loc>${origin}/lamp/${id}</loc></url>`)}</urlset>`,
  };
  const server = createServer(({ url }, response) => {
    const [, route, number] = url.split('/');
    const body = routes[route]?.(Number(number));
    const type = route.endsWith('.xml') ? 'application/xml' : 'text/html';
    response.writeHead(body ? 200 : 404, { 'content-type': type }).end(body || '');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const origin = `http://127.0.0.1:${server.address().port}`;
  return { origin, state, close: () => server.close() };
}

export const spiderSource = (name, origin) => `import { defineItem, defineSpider, z } from 'dragline';
const Lamp = defineItem('${name}', { url: z.string(), name: z.string(), price: z.number(), about: z.string() }, { key: ['url'] });
export default defineSpider({
  name: '${name}',
  startUrls: ['${origin}/list/0'],
  items: [Lamp],
  callbacks: {
    *parse(response) {
      yield* response.followAll(response.css('h3 a'), 'lamp');
      yield* response.followAll(response.css('a[rel=next]'), 'parse');
    },
    *lamp(response) {
      const [name, price, about] = ['h1', '.price', '.about p'].map((query) => response.css(query + '::text').get(''));
      yield Lamp({ url: response.url, name, price: Number(price.slice(1)), about });
    },
  },
});
`;
