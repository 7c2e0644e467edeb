import { csvFeed, defineItem, defineSpider, z } from 'dragline';

const Row = defineItem('example_rows', { id: z.string(), name: z.string() });

export default defineSpider({
  name: 'example',
  allowedDomains: ['example.com'],
  startUrls: ['https://example.com/feed.csv'],
  items: [Row],
  callbacks: {
    parse: csvFeed({
      headers: ['id', 'name'],
      *parseRow(_response, { id, name }) {
        yield Row({ id, name });
      },
    }),
  },
});
