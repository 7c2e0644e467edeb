import { defineItem, defineSpider, xmlFeed, z } from 'dragline';

const Entry = defineItem('example_entries', { title: z.string(), link: z.string() });

export default defineSpider({
  name: 'example',
  allowedDomains: ['example.com'],
  startUrls: ['https://example.com/feed.xml'],
  items: [Entry],
  callbacks: {
    parse: xmlFeed({
      itertag: 'item',
      *parseNode(_response, node) {
        yield Entry({ title: node.xpath('string(title)').get(''), link: node.xpath('string(link)').get('') });
      },
    }),
  },
});
