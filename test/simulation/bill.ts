import { forecast } from '../../lib/cli/cost/forecast.ts';
import { readSample } from '../../lib/cli/cost/sample.ts';
import type { Key, Ledger } from '../../lib/ports/ledger.ts';
import type { WorkerPorts } from '../../lib/ports/ports.ts';
import { estimateCost } from '../../lib/results/tables/cost.ts';
import { Meter, sqsRequests } from '../../lib/runtime/aws/meter.ts';
import { defineItem, defineSpider, z } from 'dragline';
import { slices } from '../../lib/base/collections.ts';
import { Cloud, DAY } from './cloud.ts';
import { virtualWeb } from './web.ts';

/** What virtual time cannot show. */
export const ASSUMED = {
  downloadMs: 200,
  /** A page as it crosses a queue: some 20 KB of HTML, gzipped and in base64. */
  pageBytes: 6000,
  /** Of one processor, which is 1,769 MB of a function. */
  cpuMsAPage: 10,
  cpuMsACall: 1,
  logBytesABatch: 500,
};
const GIGABYTES = { requests: 0.5, responses: 1.769, items: 0.5, seeds: 1.769, sweep: 1.769 } as Record<string, number>;

const sizeOf = (entry: any) =>
  entry ? JSON.stringify(entry.value).length + entry.partition.length + entry.sort.length + 60 : 0;
const units = (bytes: number, unit: number) => Math.max(1, Math.ceil(bytes / unit));
const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
const wireBytes = (text: string) => (text.includes('"page":{') ? ASSUMED.pageBytes : text.length);

/** Counts a worker's calls in the units that AWS bills. */
function metered(meter: Meter, { ledger, queues, store, ...rest }: WorkerPorts): WorkerPorts {
  const calls = (count: number) => meter.add('lambda_gb_seconds', (count * ASSUMED.cpuMsACall * 1.769) / 1000);
  const write = (entries: readonly Key[], times = 1) => {
    meter.add('dynamodb_write_units', times * sum(entries.map((entry) => units(sizeOf(entry), 1024))));
    calls(entries.length);
  };
  const counted: Ledger = {
    async get<V>(keys: readonly Key[], options?: { consistent?: boolean }) {
      const entries = await ledger.get<V>(keys, options);
      meter.add(
        'dynamodb_read_units',
        sum(entries.map((entry) => units(sizeOf(entry), 4096))) * (options?.consistent ? 1 : 0.5),
      );
      calls(Math.ceil(keys.length / 100));
      return entries;
    },
    async list<V>(partition: string, options: Parameters<Ledger['list']>[1]) {
      const entries = await ledger.list<V>(partition, options);
      meter.add('dynamodb_read_units', units(sum(entries.map(sizeOf)), 4096));
      calls(1);
      return entries;
    },
    put: (writes) => (write(writes), ledger.put(writes)),
    transact: (writes) => (write(writes, 2), ledger.transact(writes)),
    // A delete is billed by the size of what it removes.
    delete: (keys) => (write(keys.map((key) => ({ value: 0, ...key }))), ledger.delete(keys)),
    add: (key, amounts) => (write([{ ...key, value: amounts } as Key]), ledger.add(key, amounts)),
  };
  return {
    ...rest,
    ledger: counted,
    queues: {
      ...queues,
      send(queue, messages) {
        for (const batch of slices(messages, 10)) {
          meter.add('sqs_requests', sqsRequests(sum(batch.map(({ message }) => wireBytes(JSON.stringify(message))))));
          calls(1);
        }
        return queues.send(queue, messages);
      },
    },
    store: {
      ...store,
      put: (key, bytes) => (meter.add('s3_puts'), store.put(key, bytes)),
      get: (key, range) => (meter.add('s3_gets'), store.get(key, range)),
    },
  };
}

export interface Shape {
  readonly seeds: readonly string[];
  /** The links of the page with this number. */
  readonly links: (page: number) => readonly number[];
  readonly settings?: object;
  readonly fetchWorkers: number;
  readonly parseWorkers: number;
}

/** Each page of a tree links to its children, and to the first few pages as a site's menu does. */
const tree = (size: number, width: number, menu: number) => (page: number) =>
  [
    ...Array.from({ length: width }, (_, n) => width * page + n + 1),
    ...Array.from({ length: menu }, (_, n) => n),
  ].filter((n) => n < size);

export const SHAPES = {
  wide: (pages: number): Shape => ({
    seeds: ['http://site.test/0'],
    links: tree(pages, 20, 30),
    settings: { concurrentRequestsPerDomain: 16 },
    fetchWorkers: 2,
    parseWorkers: 2,
  }),
  chain: (pages: number): Shape => ({
    seeds: ['http://site.test/0'],
    links: (page) => [0, Math.max(page - 1, 0), page + 1].filter((n) => n < pages),
    fetchWorkers: 2,
    parseWorkers: 2,
  }),
  hosts: (hosts: number, pagesEach: number, downloadDelay = 1): Shape => ({
    seeds: Array.from({ length: hosts }, (_, n) => `http://site${n}.test/0`),
    links: tree(pagesEach, 20, 5),
    settings: { downloadDelay },
    fetchWorkers: Math.max(2, hosts / 10),
    parseWorkers: Math.max(2, hosts / 100),
  }),
};

const Visit = defineItem('visits', { url: z.string() });

/** Crawls a site of this shape in virtual time, with the stack's own batches, and prices it for a million pages. */
export async function bill({ seeds, links, settings, fetchWorkers, parseWorkers }: Shape) {
  const meter = new Meter();
  const downloader = virtualWeb(
    () => cloud,
    ({ pathname }) => (pathname === '/robots.txt' ? undefined : JSON.stringify(links(Number(pathname.slice(1))))),
    () => ASSUMED.downloadMs,
  );
  const spider = defineSpider({
    name: 'shape',
    items: [Visit],
    downloader,
    callbacks: {
      *parse({ url, text }) {
        meter.add('lambda_gb_seconds', (ASSUMED.cpuMsAPage * 1.769) / 1000);
        yield Visit({ url });
        for (const link of JSON.parse(text)) yield this.request(new URL(`/${link}`, url).href, 'parse');
      },
    },
  });
  const cloud: Cloud = new Cloud({
    spiders: [spider],
    settings,
    timeoutMs: 210_000,
    tinyCrawl: 20,
    chainDepth: 5,
    sabotage: (ports) => metered(meter, ports),
    mappings: {
      requests: { batchSize: 10, concurrency: fetchWorkers },
      responses: { batchSize: 10, concurrency: parseWorkers },
      items: { batchSize: 500, concurrency: 2, windowMs: 5000 },
    },
  });
  cloud.onInvoked = (name, ms, batch) => {
    meter.add('lambda_invocations');
    meter.add('lambda_gb_seconds', (GIGABYTES[name]! * ms) / 1000);
    meter.add('log_bytes', ASSUMED.logBytesABatch);
    // Each ten are received and deleted.
    for (const ten of slices(batch, 10))
      meter.add('sqs_requests', 1 + sqsRequests(sum(ten.map(({ body }) => wireBytes(body)))));
  };
  cloud.seed({ spider: 'shape', urls: [...seeds] });
  const { crawl, stats, startedAt, finishedAt } = await cloud.finish(7 * DAY);
  if (cloud.bugs.length > 0) throw cloud.bugs[0];
  const pages = stats.items!;
  const usage = Object.entries(meter.take()).map(([name, used]) => [name, (used / pages) * 1e6] as const);
  return {
    pages,
    /** What `dragline cost` makes of the same crawl. */
    forecast: forecast((await readSample(cloud.ledger, crawl, stats))!, 1e6).dollars,
    seconds: (Date.parse(finishedAt) - Date.parse(startedAt)) / 1000,
    ...estimateCost(Object.fromEntries(usage))!,
  };
}
