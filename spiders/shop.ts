import { defineItem, defineSpider, secret, z } from 'dragline';

const Product = defineItem('products', { sku: z.string(), name: z.string(), inStock: z.int() });

// SHOP_PASSWORD=… dragline crawl shop -a start=https://shop.example/products -a user=buyer -O products.csv
export default defineSpider({
  name: 'shop',
  args: { start: z.url(), user: z.string() },
  startUrls: ({ start }) => [start],
  allowedDomains: ({ start }) => [new URL(start).host],
  items: [Product],
  login: {
    isLoggedOut: (response) => response.css('form#login').length > 0,
    async logIn(fetch) {
      const page = await fetch(new URL('/login', this.args.start).href);
      await fetch(page.submitForm({ form: { user: this.args.user, password: secret('SHOP_PASSWORD') } }));
    },
  },
  cbKwargs: { stock: z.object({ sku: z.string(), name: z.string() }) },
  callbacks: {
    *parse(response) {
      yield* response.followAll(response.css('a.product'), 'product');
      yield* response.followAll(response.css('a.next'), 'parse');
    },
    // One item from two responses: what the page gave travels with the request for the rest.
    *product(response) {
      const cbKwargs = { sku: response.css('.sku::text').get(''), name: response.css('h1::text').get('') };
      yield response.follow(`/stock/${encodeURIComponent(cbKwargs.sku)}.json`, 'stock', { cbKwargs });
    },
    *stock(response, { sku, name }) {
      yield Product({ sku, name, inStock: z.object({ count: z.int() }).parse(response.json()).count });
    },
  },
});
