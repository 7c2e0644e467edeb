import { defineItem, defineSpider, z } from 'dragline';

const Page = defineItem('example_pages', { url: z.url(), title: z.string() });

export default defineSpider({
  name: 'example',
  allowedDomains: ['example.com'],
  startUrls: ['https://example.com/'],
  items: [Page],
  callbacks: {
    *parse(response) {
      yield Page({ url: response.url, title: response.css('title::text').get('') });
    },
  },
});
