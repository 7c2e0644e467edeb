import { csvFeed, defineItem, defineSpider, z } from 'dragline';

const Price = defineItem('prices', {
  sku: z.string().trim().min(1),
  name: z.string().trim(),
  // 1,299 or an empty cell must not become a wrong number. Such a row is kept in invalid_items.
  price: z
    .string()
    .trim()
    .regex(/^\d+(\.\d{1,2})?$/, 'expected a price such as 1299.50')
    .pipe(z.coerce.number()),
});

// dragline crawl prices -a feed=https://supplier.example/prices.csv -O prices.parquet
export default defineSpider({
  name: 'prices',
  args: { feed: z.url() },
  startUrls: ({ feed }) => [feed],
  items: [Price],
  callbacks: {
    parse: csvFeed({
      headers: ['sku', 'name', 'price'],
      *parseRow(_response, row) {
        yield Price(row);
      },
    }),
  },
});
