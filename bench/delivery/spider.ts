import { defineItem, defineSpider, z } from 'dragline';

const Product = defineItem(
  'products',
  { sku: z.string(), name: z.string(), price: z.number(), stock: z.int(), sale: z.boolean() },
  { key: 'sku' },
);

export default defineSpider({
  name: 'shop',
  args: { url: z.string(), pages: z.coerce.number() },
  startUrls: ({ url, pages }) => Array.from({ length: pages }, (_, page) => `${url}/${page}`),
  items: [Product],
  callbacks: {
    *parse({ text }) {
      for (const row of JSON.parse(text)) yield Product(row);
    },
  },
});
