import { gunzipSync } from 'node:zlib';
import type { z } from 'zod';
import type { Finish } from '../model/crawl.ts';
import type { AnyItemType, Item } from '../model/item.ts';
import type { Request } from '../model/request/request.ts';
import type { Store } from '../ports/store.ts';
import { columnsOf } from '../results/tables/columns.ts';
import { tablePrefix } from '../results/files/names.ts';
import { InvalidItem, RequestRow } from '../results/tables/tables.ts';
import { decodeFields } from '../results/tables/values.ts';
import { crawlLocally } from '../runtime/local/crawl.ts';
import { withTemporaryPorts } from '../runtime/local/ports.ts';
import { watchItems } from '../runtime/local/watch-items.ts';
import { readConfig } from '../spider/compose/config.ts';
import type { Downloader } from '../spider/middleware.ts';
import { Response } from '../spider/response/response.ts';
import type { Spider } from '../spider/spider.ts';
import type { SeedBody } from '../stages/seed/seed-body.ts';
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
  { urls, args, settings, config = {} }: CrawlOptions = {},
): Promise<CrawlResult> {
  const { output, items, log } = createRecorder();
  const offline = { ...watchItems(spider, (item) => items.push(item)), downloader: undefined };
  const seed = { crawl: 'test', spider: spider.name, urls, args, settings: { ...NO_WAITING, ...settings } };
  return withTemporaryPorts(async (ports) => {
    const crawl = await crawlLocally(ports, {
      project: { ...readConfig(config, 'The config'), spiders: [offline] },
      seed: seed as SeedBody & typeof seed,
      log,
      network: downloaderOf(site),
    });
    const { reason, problems, stats } = crawl.finish!;
    const requests = (await readTable(ports.store, RequestRow)).sort((a, b) =>
      (a.url ?? '').localeCompare(b.url ?? ''),
    );
    return { ...output, reason, problems, stats, requests, invalidItems: await readTable(ports.store, InvalidItem) };
  });
}
