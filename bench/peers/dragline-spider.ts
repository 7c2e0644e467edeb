import { defineItem, defineSpider, z } from 'dragline';

const Page = defineItem('manual_pages', {
  url: z.string(),
  title: z.string(),
  heading: z.string(),
  summary: z.string(),
  anchors: z.array(z.string()),
  styles: z.array(z.string()),
  examples: z.int(),
});

export default defineSpider({
  name: 'manual',
  args: { url: z.string() },
  startUrls: ({ url }) => [url],
  items: [Page],
  callbacks: {
    *parse(response) {
      yield Page({
        url: response.url,
        title: response.css('title::text').get(''),
        heading: response.xpath('string((//h1 | //h2)[1])').get(''),
        summary: response.xpath('string((//p)[1])').get(''),
        anchors: response.xpath('//h2/@id | //h3/@id').getAll(),
        styles: response.css('link[rel=stylesheet]::attr(href)').getAll(),
        examples: response.css('pre').length,
      });
      const origin = `${new URL(this.args.url).origin}/`;
      for (const href of new Set(
        response
          .css('a::attr(href)')
          .getAll()
          .map((link) => link.split('#')[0]!),
      )) {
        if (!href.endsWith('.html')) continue;
        const request = response.follow(href, 'parse');
        if (request.url.startsWith(origin)) yield request;
      }
    },
  },
});
