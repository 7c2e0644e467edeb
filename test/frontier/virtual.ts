import { defineSpider, type Request, RequestError, Response, type Settings } from 'dragline';
import { Cloud, type CloudOptions, DAY } from '../simulation/cloud.ts';
import type { Answer } from '../simulation/web.ts';
import type { Arrival } from './arrivals.ts';

export interface Reply extends Answer {
  readonly latencyMs?: number;
  /** The connection is refused. */
  readonly isDown?: boolean;
}

export interface VirtualOptions extends Partial<CloudOptions> {
  /** By default a page is empty and robots.txt is missing. `hit` counts the earlier requests for this URL. */
  readonly reply?: (arrival: Arrival, hit: number) => Reply | undefined;
  readonly workers?: number;
}

/** A stack in virtual time, with repair off, whose hosts log what arrives. A page is a list of URLs, one a line. Those that end in `.post` are POSTs. */
export function virtualHosts({ reply, workers = 8, ...options }: VirtualOptions = {}) {
  const log: Arrival[] = [];
  const hits = new Map<string, number>();
  const underWay = new Set<{ host: string; worker: { isDead: boolean } }>();
  const lists = new Map<string, string>();

  const spider = defineSpider({
    name: 'visit',
    items: [],
    async downloader(request: Request, { crawlId: crawl }) {
      const { host, pathname: path, href } = new URL(request.url);
      if (host === 'list.test') return new Response(request, { body: lists.get(path) ?? '' });
      const own = { host, worker: cloud.current! };
      for (const other of underWay) if (other.worker.isDead) underWay.delete(other);
      const active = [...underWay.add(own)].filter((other) => other.host === host).length;
      const arrival: Arrival = { ...own, path, crawl, active, at: cloud.clock.now() };
      log.push(arrival);
      const hit = hits.get(href) ?? 0;
      hits.set(href, hit + 1);
      const given = reply?.(arrival, hit) ?? { status: path === '/robots.txt' ? 404 : 200 };
      const { latencyMs = 50, isDown, status = 200, ...rest } = given;
      await cloud.wait(latencyMs);
      underWay.delete(own);
      if (isDown) throw new RequestError('connection error', 'Refused.', { retryable: true });
      arrival.status = status;
      return new Response(request, { status, ...rest });
    },
    callbacks: {
      *parse(response) {
        for (const url of response.text.split('\n').filter(Boolean))
          yield this.request(url, 'parse', url.endsWith('.post') ? { method: 'POST' } : {});
      },
    },
  });
  const cloud: Cloud = new Cloud({
    spiders: [spider],
    repair: false,
    timeoutMs: 210_000,
    mappings: { requests: { batchSize: 10, concurrency: workers } },
    ...options,
  });

  return {
    cloud,
    log,
    at: (host: string) => log.filter((arrival) => arrival.host === host),
    /** Starts a crawl with a page that links to all the URLs. */
    start: (crawl: string, urls: readonly string[], settings?: Settings, delayMs?: number) => {
      lists.set(`/${crawl}`, urls.join('\n'));
      cloud.seed({ spider: 'visit', crawl, url: `http://list.test/${crawl}`, settings }, delayMs);
    },
    /** Runs until this many crawls have finished. */
    finish: async (crawls = 1) => {
      const isOver = () => cloud.bugs.length > 0 || new Set(cloud.events.map(({ crawl }) => crawl)).size >= crawls;
      if (!(await cloud.clock.run(3 * DAY, isOver))) throw new Error('A crawl did not finish.');
      if (cloud.bugs.length > 0) throw cloud.bugs[0];
    },
    /** The rows of `requests`, but for the pages that `start` made. */
    requests: async () => (await cloud.rows('requests')).filter(({ url }) => !url.includes('list.test')),
  };
}
