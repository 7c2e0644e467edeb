import { forecast } from '../../lib/cli/cost/forecast.ts';
import { readSample } from '../../lib/cli/cost/sample.ts';
import type { Key, Ledger } from '../../lib/ports/ledger.ts';
import type { WorkerPorts } from '../../lib/ports/ports.ts';
import { estimateCost } from '../../lib/results/tables/cost.ts';
import { Meter, sqsRequests, type Usage } from '../../lib/runtime/aws/meter.ts';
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

/** Counts what is used, and what for. */
type Count = (usage: Usage, amount: number, what: string) => void;

const kindOf = ({ partition }: Pick<Key, 'partition'>) => /#(rows|[a-z]+)/.exec(partition)?.[1] ?? partition;

/** Counts a worker's calls in the units that AWS bills. */
function metered(count: Count, stored: Ledger, { ledger, queues, store, ...rest }: WorkerPorts): WorkerPorts {
  const calls = (calls: number) => count('lambda_gb_seconds', (calls * ASSUMED.cpuMsACall * 1.769) / 1000, 'calls');
  const write = (entries: readonly Key[], times = 1) => {
    for (const entry of entries) count('dynamodb_write_units', times * units(sizeOf(entry), 1024), kindOf(entry));
    calls(entries.length);
  };
  const counted: Ledger = {
    async get<V>(keys: readonly Key[], options?: { consistent?: boolean }) {
      const entries = await ledger.get<V>(keys, options);
      for (const [n, key] of keys.entries())
        count('dynamodb_read_units', units(sizeOf(entries[n]), 4096) * (options?.consistent ? 1 : 0.5), kindOf(key));
      calls(Math.ceil(keys.length / 100));
      return entries;
    },
    async list<V>(partition: string, options: Parameters<Ledger['list']>[1]) {
      const entries = await ledger.list<V>(partition, options);
      count('dynamodb_read_units', units(sum(entries.map(sizeOf)), 4096), `${kindOf({ partition })}, listed`);
      calls(1);
      return entries;
    },
    put: (writes) => (write(writes), ledger.put(writes)),
    transact: (writes) => (write(writes, 2), ledger.transact(writes)),
    // A delete is billed by the size of what it removes.
    async delete(keys) {
      const entries = await stored.get(keys, { consistent: true });
      write(keys.map(({ partition, sort }, n) => entries[n] ?? { partition, sort, value: 0 }));
      return ledger.delete(keys);
    },
    add: (key, amounts) => (write([{ ...key, value: amounts } as Key]), ledger.add(key, amounts)),
  };
  return {
    ...rest,
    ledger: counted,
    queues: {
      ...queues,
      send(queue, messages) {
        for (const batch of slices(messages, 10)) {
          const bytes = sum(batch.map(({ message }) => wireBytes(JSON.stringify(message))));
          count('sqs_requests', sqsRequests(bytes), `${batch[0]!.message.type}, sent`);
          calls(1);
        }
        return queues.send(queue, messages);
      },
    },
    store: {
      ...store,
      put: (key, bytes) => (count('s3_puts', 1, key.split('/')[0]!), store.put(key, bytes)),
      get: (key, range) => (count('s3_gets', 1, key.split('/')[0]!), store.get(key, range)),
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
  chain: (pages: number, archive = false): Shape => ({
    seeds: ['http://site.test/0'],
    links: (page) => [0, Math.max(page - 1, 0), page + 1].filter((n) => n < pages),
    settings: { archive },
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
  const parts: Record<string, number> = {};
  const count: Count = (usage, amount, what) => {
    meter.add(usage, amount);
    parts[`${usage} ${what}`] = (parts[`${usage} ${what}`] ?? 0) + amount;
  };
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
        count('lambda_gb_seconds', (ASSUMED.cpuMsAPage * 1.769) / 1000, 'callbacks');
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
    sabotage: (ports) => metered(count, cloud.ledger, ports),
    mappings: {
      requests: { batchSize: 10, concurrency: fetchWorkers },
      responses: { batchSize: 10, concurrency: parseWorkers },
      items: { batchSize: 500, concurrency: 2, windowMs: 5000 },
    },
  });
  cloud.onInvoked = (name, ms, batch) => {
    count('lambda_invocations', 1, name);
    count('lambda_gb_seconds', (GIGABYTES[name]! * ms) / 1000, name);
    count('log_bytes', ASSUMED.logBytesABatch, 'batches');
    // Each ten are received and deleted.
    for (const ten of slices(batch, 10))
      count('sqs_requests', 1 + sqsRequests(sum(ten.map(({ body }) => wireBytes(body)))), `${name}, received`);
  };
  cloud.seed({ spider: 'shape', urls: [...seeds] });
  const { crawl, stats, startedAt, finishedAt } = await cloud.finish(7 * DAY);
  if (cloud.bugs.length > 0) throw cloud.bugs[0];
  const pages = stats.items!;
  const usage = Object.entries(meter.take()).map(([name, used]) => [name, (used / pages) * 1e6] as const);
  return {
    pages,
    /** By unit and purpose, what a page uses and what a million cost, the dearest first. */
    parts: Object.entries(parts)
      .map(([name, used]) => {
        const { dollars = 0 } = estimateCost({ [`usage/${name.split(' ')[0]}`]: (used / pages) * 1e6 }) ?? {};
        return { name, used: used / pages, dollars };
      })
      .sort((a, b) => b.dollars - a.dollars),
    /** What `dragline cost` makes of the same crawl. */
    forecast: forecast((await readSample(cloud.ledger, crawl, stats))!, 1e6).dollars,
    seconds: (Date.parse(finishedAt) - Date.parse(startedAt)) / 1000,
    ...estimateCost(Object.fromEntries(usage))!,
  };
}
