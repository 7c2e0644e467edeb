import { defineItem, defineSpider, LinkExtractor, z } from 'dragline';

const Page = defineItem('example_pages', { url: z.url(), title: z.string() });

export default defineSpider({
  name: 'example',
  allowedDomains: ['example.com'],
  startUrls: ['https://example.com/'],
  items: [Page],
  // Narrow it with options such as { allow: /\/products\// }.
  rules: [{ linkExtractor: new LinkExtractor(), callback: 'parseStartUrl', follow: true }],
  callbacks: {
    // A callback of this name also gets the start URLs, which no rule sees.
    *parseStartUrl(response) {
      yield Page({ url: response.url, title: response.css('title::text').get('') });
    },
  },
});
