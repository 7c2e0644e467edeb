import { defineItem, defineSpider, z } from 'dragline';

const Article = defineItem('articles', { sku: z.string(), price: z.string().nullable() }, { key: 'sku' });

/** The guards are as by default. Its listings carry the articles, or link to pages that do. */
export default defineSpider({
  name: 'catalogue',
  args: { start: z.url() },
  startUrls: ({ start }) => [start],
  items: [Article],
  checks: { maxErrors: 1 },
  callbacks: {
    *parse(response) {
      for (const one of response.css('.article'))
        yield Article({ sku: one.css('.sku::text').get(''), price: one.css('.price::text').get() ?? null });
      yield* response.followAll(response.css('a.next, a.more'), 'parse');
    },
  },
});
