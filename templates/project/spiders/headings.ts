import { defineItem, defineSpider, LinkExtractor, z } from 'dragline';

// One declaration gives the item's type, its validation and its SQL table.
const Heading = defineItem('headings', { url: z.url(), text: z.string() });

export default defineSpider({
  name: 'headings',
  args: { start: z.url().optional() },
  startUrls: ({ start }) => (start ? [start] : []),
  items: [Heading],
  callbacks: {
    *parse(response) {
      yield Heading({ url: response.url, text: response.xpath('normalize-space(//h1 | //h2)').get('') });

      const { host } = new URL(response.url);
      const links = new LinkExtractor().extractLinks(response).filter(({ url }) => new URL(url).host === host);
      yield* response.followAll(links, 'parse');
    },
  },
});
