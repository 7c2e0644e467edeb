import { defineItem, defineSpider, xmlFeed, z } from 'dragline';

const Entry = defineItem('entries', { title: z.string(), url: z.url(), updated: z.date() });

// dragline crawl atom -a feed=https://news.example/feed.atom -O entries.csv
export default defineSpider({
  name: 'atom',
  args: { feed: z.url() },
  startUrls: ({ feed }) => [feed],
  items: [Entry],
  callbacks: {
    parse: xmlFeed({
      itertag: 'atom:entry',
      namespaces: { atom: 'http://www.w3.org/2005/Atom' },
      *parseNode(response, node) {
        yield Entry({
          title: node.xpath('normalize-space(atom:title)').get(''),
          url: response.urljoin(node.xpath('atom:link[not(@rel) or @rel="alternate"]/@href').get('')),
          updated: new Date(node.xpath('normalize-space(atom:updated)').get('')),
        });
      },
    }),
  },
});
