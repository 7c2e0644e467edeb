import { App, Stack } from 'aws-cdk-lib';
import { Crawler, type CrawlerProps } from 'dragline/cdk';
import { join } from 'node:path';

export const BOOKS = `import { defineItem, defineSpider, z } from 'dragline';
const Book = defineItem('books', { title: z.string(), order: z.int().optional() });
export default defineSpider({
  name: 'books',
  args: { genre: z.string().default('all') },
  items: [Book],
  callbacks: { *parse(response) { yield Book({ title: response.css('h1::text').get('') }); } },
});
`;

/** A stack with one crawler, of the spiders in `folder`. */
export function crawlerStack(folder: string, props: CrawlerProps | ((stack: Stack) => CrawlerProps) = {}) {
  const app = new App({ outdir: join(folder, 'cdk.out'), analyticsReporting: false });
  const stack = new Stack(app, 'ShopWatch');
  const crawler = new Crawler(stack, 'Crawler', {
    spiders: join(folder, 'spiders'),
    ...(typeof props === 'function' ? props(stack) : props),
  });
  return { app, stack, crawler };
}
