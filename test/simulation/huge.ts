import assert from 'node:assert/strict';
import { defineItem, defineSpider, z } from 'dragline';
import { sleep } from '../../lib/ports/clock.ts';
import type { Entry, Ledger } from '../../lib/ports/ledger.ts';
import type { WorkerPorts } from '../../lib/ports/ports.ts';
import { pauseCrawl, readCrawl, resumeCrawl } from '../../lib/state/crawls.ts';
import { SHARDS } from '../../lib/state/partitions.ts';
import { Cloud, DAY, HOUR } from './cloud.ts';
import { virtualWeb } from './web.ts';

const CRAWL = 'huge';
const PAGES = 200;
const PLACE_DIGITS = 12;
const isBrokenAtFirst = (page: number) => page % 10 === 9;
const SETTLED = { job: { kind: 'page' }, report: { outcome: 'done' }, tables: { visits: 1 } };

/** A settled row that is made up when it is listed. Its key is only worked out if it is asked for. */
class Filler implements Entry<any> {
  readonly tag = 'done';
  readonly value = SETTLED;
  readonly partition: string;
  readonly #place: number;

  constructor(partition: string, place: number) {
    this.partition = partition;
    this.#place = place;
  }

  get sort() {
    return this.partition.at(-1)! + this.#place.toString(16).padStart(PLACE_DIGITS, '0');
  }
}

/** Lists the crawl's own rows among `count` settled ones, which are evenly spread over the ids. */
function padded(list: Ledger['list'], count: number): Ledger['list'] {
  const perShard = count / SHARDS.length;
  const step = Math.floor(16 ** PLACE_DIGITS / perShard);
  const firstAfter = (sort: string) => Math.floor(parseInt(sort.slice(1, 1 + PLACE_DIGITS), 16) / step) + 1;
  return async (partition, { after, limit }) => {
    const page: Entry<any>[] = [];
    let next = after ? firstAfter(after) : 0;
    const fillTo = (end: number) => {
      while (next < Math.min(end, perShard) && page.length < limit) page.push(new Filler(partition, step * next++));
    };
    for (const own of await list(partition, { after, limit })) {
      fillTo(firstAfter(own.sort));
      if (page.length < limit) page.push(own);
    }
    fillTo(perShard);
    return page;
  };
}

export interface HugeOptions {
  /** The rows that the crawl has besides those of its 200 real pages. A multiple of 16. */
  readonly rows: number;
  /** How long a function takes to read a page of 1,000 rows from each shard at once. */
  readonly pageMs: number;
  readonly timeoutMs: number;
}

/**
 * Pauses, resumes, finishes and retries a crawl whose real pages lie scattered among a great many settled rows, and throws
 * if one is missed or counted twice. Gives what the passes over those rows took.
 */
export async function runHuge({ rows, pageMs, timeoutMs }: HugeOptions) {
  const Visit = defineItem('visits', { url: z.string() });
  let isMended = false;
  const spider = defineSpider({
    name: 'list',
    startUrls: Array.from({ length: PAGES }, (_, page) => `http://site.test/${page}`),
    items: [Visit],
    downloader: virtualWeb(
      () => cloud,
      ({ pathname }) => (!isMended && isBrokenAtFirst(Number(pathname.slice(1))) ? undefined : ''),
    ),
    callbacks: { parse: ({ url }) => [Visit({ url })] },
  });
  let [listers, pagesRead, firstReadAt, callsBefore] = [new Set<unknown>(), 0, 0, 0];
  const allCalls = () => Object.values(cloud.calls).reduce((sum, calls) => sum + calls);
  const sabotage = (ports: WorkerPorts): WorkerPorts => {
    const listAmongMany = padded((...args) => ports.ledger.list(...args), rows);
    const list: Ledger['list'] = async (partition, options) => {
      if (!partition.startsWith(`${CRAWL}#rows`)) return ports.ledger.list(partition, options);
      if (pagesRead++ === 0) [firstReadAt, callsBefore] = [cloud.clock.now(), allCalls()];
      // An invocation is known by the time at which it must end.
      listers.add(cloud.clock.now() + ports.remainingMs());
      await sleep(ports.clock, pageMs);
      return listAmongMany(partition, options);
    };
    return { ...ports, ledger: { ...ports.ledger, list } };
  };
  const cloud: Cloud = new Cloud({
    spiders: [spider],
    settings: { downloadDelay: 0.5, callbackTimeout: 10 },
    repair: false,
    timeoutMs,
    sabotage,
  });
  /** What has been read since the last call. */
  const taken = (until = cloud.clock.now()) => {
    const pass = {
      invocations: listers.size,
      pagesRead,
      calls: allCalls() - callsBefore,
      seconds: Math.round((until - firstReadAt) / 1000),
    };
    [listers, pagesRead] = [new Set(), 0];
    return pass;
  };

  cloud.seed({ spider: 'list', crawl: CRAWL });
  await cloud.clock.run(20_000);
  await pauseCrawl(cloud, CRAWL);
  await cloud.clock.run(HOUR);
  assert((await cloud.rows('visits')).length < PAGES / 2, 'The pause holds.');
  const pause = taken();

  await resumeCrawl(cloud, CRAWL);
  let isResumed = false;
  cloud.ledger.onWrite = ({ partition, value }: Entry<any>) => {
    isResumed ||= partition === 'crawls' && value.resend === undefined;
  };
  await cloud.clock.run(DAY, () => isResumed);
  const resume = taken();

  const { stats } = await cloud.finish();
  const finish = taken();
  const failed = PAGES / 10;
  assert.deepEqual([stats.scheduled, stats.failed, stats.items], [rows + PAGES, failed, rows + PAGES - failed]);

  isMended = true;
  cloud.seed({ retry: CRAWL });
  const retried = await cloud.finish();
  const retry = taken((await readCrawl(cloud.ledger, retried.crawl))!.finish!.at);
  assert.equal(retried.stats.done, failed, 'The retry finds every failure.');
  const urls = (await cloud.rows('visits')).map(({ url }): string => url);
  assert.deepEqual(urls.sort(), [...(spider.startUrls as string[])].sort(), 'Each page has one row.');
  if (cloud.bugs.length > 0) throw cloud.bugs[0];
  return { pause, resume, finish, retry };
}
