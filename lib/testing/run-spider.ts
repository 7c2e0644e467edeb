import { gunzipSync } from 'node:zlib';
import type { z } from 'zod';
import { crawlLocally } from '../local/crawl.ts';
import { withTemporaryPorts } from '../local/temporary-ports.ts';
import type { Store } from '../ports/store.ts';
import type { Finish } from '../protocol/crawls.ts';
import type { SeedBody } from '../protocol/seed-body.ts';
import { columnsOf } from '../results/columns.ts';
import { tablePrefix } from '../results/stored-rows.ts';
import { InvalidItem, RequestRow } from '../results/tables.ts';
import { decodeFields, encodeFields } from '../results/values.ts';
import type { AnyItemType, Item } from '../spider/item.ts';
import type { Downloader } from '../spider/middleware.ts';
import type { Request } from '../spider/request.ts';
import { Response } from '../spider/response.ts';
import type { Spider } from '../spider/spider.ts';
import { createRecorder, type TestInput, type TestOutput } from './harness.ts';
import { type Page, responseInit } from './page.ts';

type Answer = Page | string | undefined;
type Handler = (request: Request) => Answer | Promise<Answer>;

/** Pages by URL, or by path and query on any host; or one function that answers everything. The rest is a 404. */
export type Site = Readonly<Record<string, Answer | Handler>> | Handler;

export interface CrawlOptions extends TestInput {
  /** Seeds, in place of the spider's own start URLs and requests. */
  readonly urls?: readonly string[];
}

export interface CrawlResult extends TestOutput, Pick<Finish, 'reason' | 'problems' | 'stats'> {
  /** The rows of the `requests` table, in order of URL. */
  readonly requests: readonly z.output<typeof RequestRow.schema>[];
  /** The rows of the `invalid_items` table. */
  readonly invalidItems: readonly z.output<typeof InvalidItem.schema>[];
}

/** Nothing is gained by sparing a site that is not there. */
const NO_WAITING = { downloadDelay: 0, autothrottleEnabled: false };

function downloaderOf(site: Site): Downloader {
  return async (request) => {
    const { origin, pathname, search } = new URL(request.url);
    const path = pathname + search;
    const route =
      typeof site === 'function'
        ? site
        : (site[origin + path] ?? (path === '/' ? site[origin] : undefined) ?? site[path]);
    const answer = typeof route === 'function' ? await route(request) : route;
    return new Response(request, { ...responseInit(answer ?? { status: 404 }), url: request.url });
  };
}

async function readTable<Row>(
  store: Store,
  type: AnyItemType & ((fields: never) => Item<string, Row>),
): Promise<Row[]> {
  const rows: Row[] = [];
  for await (const key of store.list(tablePrefix(type.table))) {
    const lines = gunzipSync((await store.get(key))!)
      .toString()
      .trimEnd()
      .split('\n');
    for (const line of lines) rows.push(decodeFields(columnsOf(type), JSON.parse(line)) as Row);
  }
  return rows;
}

/** Runs a whole crawl through the real stages, with `site` in the place of the network. It leaves no files behind. */
export function runSpider(
  spider: Spider,
  site: Site,
  { urls, args, settings }: CrawlOptions = {},
): Promise<CrawlResult> {
  const { output, items, log } = createRecorder();
  const record = (item: Item): Item => {
    // What its table cannot hold is about to be kept aside as invalid, so this throws for it.
    const type = spider.items.find(({ table }) => table === item.table);
    if (type && encodeFields(columnsOf(type), item.data, type.table)) items.push(item);
    return item;
  };
  const offline = { ...spider, downloader: downloaderOf(site), pipelines: [...(spider.pipelines ?? []), record] };
  const seed = { crawl: 'test', spider: spider.name, urls, args, settings: { ...NO_WAITING, ...settings } };
  return withTemporaryPorts(async (ports) => {
    const crawl = await crawlLocally(ports, {
      project: { spiders: [offline] },
      seed: seed as SeedBody & typeof seed,
      log,
    });
    const { reason, problems, stats } = crawl.finish!;
    const requests = (await readTable(ports.store, RequestRow)).sort((a, b) =>
      (a.url ?? '').localeCompare(b.url ?? ''),
    );
    return { ...output, reason, problems, stats, requests, invalidItems: await readTable(ports.store, InvalidItem) };
  });
}
