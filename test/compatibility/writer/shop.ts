import { defineItem, defineSpider, Response, z } from 'dragline';

const Product = defineItem('products', { sku: z.int(), price: z.int() }, { key: 'sku' });
const Review = defineItem('reviews', { of: z.int(), text: z.string() });

const range = (from: number, to: number) => Array.from({ length: to - from }, (_, n) => from + n);

/** Day 2 trades product 11 for 12. On day 3 most of the list is missing. Each day raises the price of its own number. */
function contentOf(path: string, day: number): unknown {
  if (path === 'b') return range(100, 103);
  if (path === 'a') return day === 3 ? range(2, 4) : [...range(0, 11), day === 1 ? 11 : 12];
  const sku = Number(path);
  return { sku, price: sku > 1 && sku <= day ? 20 : 10 };
}

/** It answers its own requests, as on the day that the variable DAY gives. */
export default defineSpider({
  name: 'shop',
  args: { aisle: z.string().default('a') },
  startUrls: ({ aisle }) => [`http://shop.test/${aisle}`],
  items: [Product, Review],
  remember: 'revalidate',
  checks: { minItems: 9 },
  settings: { robotstxtObey: false },
  async downloader(request) {
    const path = new URL(request.url).pathname.slice(1);
    if (path === process.env.HANG_AT) await new Promise((resolve) => setTimeout(resolve, 60_000));
    const body = JSON.stringify(contentOf(path, Number(process.env.DAY)));
    const headers = { 'content-type': 'application/json', etag: `"${body.replace(/\W/g, '')}"` };
    const isSame = JSON.stringify(request.headers).includes(JSON.stringify(headers.etag));
    return new Response(request, isSame ? { status: 304, headers } : { body, headers });
  },
  callbacks: {
    *parse(response) {
      for (const sku of response.json(z.array(z.int()))) yield response.follow(`/${sku}`, 'product');
    },
    *product(response) {
      const { sku, price } = response.json(z.object({ sku: z.int(), price: z.int() }));
      yield Product({ sku, price });
      yield Review({ of: sku, text: 'Good' });
      yield Review({ of: sku, text: price > 10 ? 'Dear' : 'Good' });
    },
  },
});
