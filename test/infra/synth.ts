import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { App, Stack } from 'aws-cdk-lib';
import { Crawler, type CrawlerProps } from 'dragline/cdk';

export const BOOKS = `import { defineItem, defineSpider, z } from 'dragline';
const Book = defineItem('books', { title: z.string(), order: z.int().optional() });
export default defineSpider({
  name: 'books',
  args: { genre: z.string().default('all') },
  items: [Book],
  callbacks: { *parse(response) { yield Book({ title: response.css('h1::text').get('') }); } },
});
`;

/** A stack with one crawler, of the spiders in `folder`. Its functions have no code unless `isBundled`. */
export function crawlerStack(
  folder: string,
  props: CrawlerProps | ((stack: Stack) => CrawlerProps) = {},
  isBundled = false,
) {
  const context = isBundled ? {} : { 'aws:cdk:bundling-stacks': [] };
  const app = new App({ outdir: join(folder, 'cdk.out'), analyticsReporting: false, context });
  const stack = new Stack(app, 'ShopWatch');
  const crawler = new Crawler(stack, 'Crawler', {
    spiders: join(folder, 'spiders'),
    ...(typeof props === 'function' ? props(stack) : props),
  });
  return { app, stack, crawler };
}

/** The text of a part of a template, with each value that only a deploy gives as long as a long ARN. */
function deployed(part: any): any {
  if (typeof part !== 'object' || part === null) return part;
  if (Array.isArray(part)) return part.map(deployed);
  if (part['Fn::Join']) return deployed(part['Fn::Join'][1]).join(part['Fn::Join'][0]);
  if (part.Ref || part['Fn::GetAtt']) return 'x'.repeat(part.Ref?.startsWith('AWS::') ? 14 : 130);
  return Object.fromEntries(Object.entries(part).map(([key, value]) => [key, deployed(value)]));
}

/** Each template's text and resources, and the properties of all those of a type. */
export function synthesize(folder: string, props: Parameters<typeof crawlerStack>[1]) {
  const { directory } = crawlerStack(folder, props).app.synth();
  const texts = readdirSync(directory)
    .filter((name) => name.endsWith('.template.json'))
    .map((name) => readFileSync(join(directory, name), 'utf8'));
  const resources = texts.map((text) => Object.values<any>(JSON.parse(text).Resources));
  const all = (type: string) =>
    resources.flat().flatMap(({ Type, Properties }) => (Type === type ? [deployed(Properties)] : []));
  return { texts, resources, all };
}
