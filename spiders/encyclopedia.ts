import { defineItem, defineSpider, LinkExtractor, z } from 'dragline';

const Article = defineItem('articles', { title: z.string().min(1), summary: z.string(), url: z.url() });

// dragline crawl encyclopedia -a start=https://wiki.example/wiki/Spider -O articles.html
export default defineSpider({
  name: 'encyclopedia',
  args: { start: z.url() },
  startUrls: ({ start }) => [start],
  allowedDomains: ({ start }) => [new URL(start).host],
  settings: { closespiderPagecount: 100 },
  items: [Article],
  callbacks: {
    *parse(response) {
      const summary = response.xpath('normalize-space((//main//p[normalize-space()])[1])').get('');
      yield Article({ title: response.xpath('normalize-space(//h1)').get(''), summary, url: response.url });
      // A colon marks a page that is no article, such as Talk:Spider.
      const articles = new LinkExtractor({ restrictCss: 'main', allow: /\/wiki\/[^:?]+$/ });
      yield* response.followAll(articles.extractLinks(response), 'parse');
    },
  },
});
