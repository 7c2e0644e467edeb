import { defineItem, defineSpider, z } from 'dragline';

const Story = defineItem('stories', { headline: z.string(), url: z.url() });

// dragline crawl news -a site=https://news.example/ -a since=2025-01-01 -O stories.jsonl
export default defineSpider({
  name: 'news',
  args: { site: z.url(), since: z.iso.date().default('1970-01-01') },
  sitemapUrls: ({ site }) => [site],
  sitemapRules: [{ allow: /\/stories\//, callback: 'story' }],
  *sitemapFilter(entries) {
    const since = new Date(this.args.since);
    for (const entry of entries) if (!entry.lastmod || entry.lastmod >= since) yield entry;
  },
  items: [Story],
  callbacks: {
    *story(response) {
      yield Story({ headline: response.css('h1::text').get(''), url: response.url });
    },
  },
});
