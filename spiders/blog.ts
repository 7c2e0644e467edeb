import { defineItem, defineSpider, LinkExtractor, z } from 'dragline';

const Post = defineItem('posts', { title: z.string(), teaser: z.string(), url: z.url(), image_urls: z.array(z.url()) });

// dragline crawl blog -a start=https://blog.example/ -O posts.jsonl
export default defineSpider({
  name: 'blog',
  args: { start: z.url() },
  startUrls: ({ start }) => [start],
  allowedDomains: ({ start }) => [new URL(start).host],
  items: [Post],
  rules: [{ linkExtractor: new LinkExtractor({ allow: /\/page\/\d+/ }), callback: 'parseStartUrl', follow: true }],
  cbKwargs: { post: z.object({ teaser: z.string() }) },
  callbacks: {
    // The front page is a list like the later ones. Only a list has the teaser, so it travels with the request.
    *parseStartUrl(response) {
      for (const article of response.css('article')) {
        const teaser = article.css('.teaser::text').get('');
        yield response.follow(article.css('h2 a'), 'post', { cbKwargs: { teaser } });
      }
    },
    *post(response, { teaser }) {
      const sources = response.css('article img::attr(src)').getAll();
      yield Post({
        title: response.css('h1::text').get(''),
        teaser,
        url: response.url,
        image_urls: sources.map((source) => response.urljoin(source)),
      });
    },
  },
});
