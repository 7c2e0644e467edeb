import { defineItem, defineSpider, type Request, type Spider, z } from 'dragline';
import { onTestFinished } from 'vitest';
import { Cloud, type CloudOptions } from './cloud.ts';
import { type Answer, virtualWeb } from './web.ts';

export const HOME = 'http://site.test/';
export const Visit = defineItem('visits', { path: z.string(), note: z.string().optional() });

export interface StackOptions extends Partial<CloudOptions> {
  /** A page's links, or its whole answer. Undefined is a 404. */
  readonly site?: (path: string, request: Request) => readonly string[] | Answer | undefined;
  readonly spider?: Partial<Spider>;
}

/** A site with no end: each page has three more below it. */
export const endless = (path: string) => [0, 1, 2].map((n) => `${path}${n}`);

/** A stack in virtual time whose spider, `walk`, follows every link and stores a visit for each page. */
export function stack({ site = () => [], spider: overrides, ...options }: StackOptions = {}) {
  const hits: string[] = [];
  const downloader = virtualWeb(
    () => cloud,
    ({ pathname }, request) => {
      if (pathname === '/robots.txt') return undefined;
      hits.push(pathname);
      const answer = site(pathname, request);
      return Array.isArray(answer) ? JSON.stringify(answer) : (answer as Answer | undefined);
    },
  );
  const walk = defineSpider({
    name: 'walk',
    args: { tag: z.string().optional() },
    startUrls: [HOME],
    items: [Visit],
    downloader,
    callbacks: {
      *parse(response) {
        yield Visit({ path: new URL(response.url).pathname, note: response.meta.note as string | undefined });
        for (const link of JSON.parse(response.text)) yield this.request(new URL(link, response.url).href, 'parse');
      },
    },
  });
  const spider = { ...walk, ...overrides };
  const cloud: Cloud = new Cloud({
    spiders: [spider],
    repair: false,
    ...options,
    worker: { defaultSpider: 'walk', ...options.worker },
  });
  onTestFinished(() => {
    if (cloud.bugs.length > 0) throw cloud.bugs[0];
  });
  return {
    cloud,
    spider,
    hits,
    /** Sends a seed, by default the spider's own start, and gives the next finish. */
    crawl: (body: Parameters<Cloud['seed']>[0] = { spider: 'walk' }) => {
      cloud.seed(body);
      return cloud.finish();
    },
    paths: async (crawl?: string) => (await cloud.rows('visits', crawl)).map(({ path }): string => path).sort(),
  };
}
