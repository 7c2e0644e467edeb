import { gzipSync, inflateRawSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { listParts } from '../../../lib/stages/seed/long-list.ts';
import { type Cloud, HOUR } from '../../simulation/cloud.ts';
import { HOME, stack } from '../../simulation/stack.ts';

const urlsUpTo = (size: number, padding = '') => Array.from({ length: size }, (_, n) => `${HOME}${padding}${n}`);
const PADDING = 'x'.repeat(400);
const URLS = urlsUpTo(6000, PADDING);

async function* inChunks(bytes: Uint8Array, size: number) {
  for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
}

async function read(bytes: Uint8Array, chunkSize = 100_001) {
  const parts = [];
  for await (const part of listParts('The list', inChunks(bytes, chunkSize))) parts.push(part());
  return parts;
}

test.each<[string, () => Uint8Array]>([
  ['lines', () => Buffer.from(URLS.join('\n'))],
  [
    'gzip in two members',
    () => Buffer.concat([URLS.slice(0, 9), URLS.slice(9)].map((urls) => gzipSync(`${urls.join('\r\n')}\r\n`))),
  ],
  ['UTF-16 with old line ends', () => Buffer.from(`\ufeff${URLS.join('\r')}`, 'utf16le')],
  [
    'a table with a title and cells of two lines',
    () =>
      Buffer.from(`Shops\n\nlogo;note;url\n${URLS.map((url) => `${HOME}logo;"${PADDING}\nmore";${url}`).join('\n')}`),
  ],
])('a long list is read whole, in parts, from %s', async (_, content) => {
  const parts = await read(content());
  expect(parts.length).toBeGreaterThan(3);
  expect(parts.flatMap(({ rejections }) => rejections)).toEqual([]);
  expect(parts.flatMap(({ urls }) => urls).join() === URLS.join()).toBe(true);
  expect((await read(content(), 777_777)).map(({ urls }) => urls.length)).toEqual(parts.map(({ urls }) => urls.length));
});

test('a bad line is named by its number in the whole list', async () => {
  const parts = await read(Buffer.from(['url', ...URLS, 'ftp://x.test/'].join('\n')));
  expect(parts.flatMap(({ rejections }) => rejections)).toMatchObject([
    { reason: expect.stringContaining('line 6002:') },
  ]);
});

test('every part is read by the header of the list, even one that begins with a bad row', async () => {
  const rows = URLS.map((url) => `${HOME}logo,${url}`);
  const [{ urls }] = await read(Buffer.from(['logo,url', ...rows].join('\n')));
  const parts = await read(Buffer.from(['logo,url', ...rows.toSpliced(urls.length, 0, 'none,none')].join('\n')));
  expect(parts.flatMap(({ urls }) => urls).join() === URLS.join()).toBe(true);
  expect(parts[1]!.rejections).toMatchObject([{ body: 'none' }]);
});

test.each([
  [gzipSync(URLS.join('\n')).subarray(0, 5000), 'damaged or cut short'],
  [Buffer.from('PK\x03\x04\0\0'), 'not UTF-8 text'],
  [Buffer.from(JSON.stringify(URLS)), 'a line of over 512 KB'],
])('what is no list is refused: %#', async (bytes, message) => {
  await expect(read(bytes)).rejects.toThrow(message);
});

/** The URLs that are sent or parked for download, and the invocations that the seed took. Downloading them would prove nothing more. */
async function scheduled(cloud: Cloud) {
  const urls: string[] = [];
  const sends = new Map<string, number>();
  const send = cloud.queues.send.bind(cloud.queues);
  cloud.queues.send = async (queue, messages) => {
    for (const { job } of messages.map(({ message }): any => message)) {
      if (!job) continue;
      if (queue === 'requests') urls.push(job.request.url);
      else if (job.kind === 'seed') sends.set(job.id, (sends.get(job.id) ?? 0) + 1);
    }
    if (queue !== 'requests') await send(queue, messages);
  };
  await cloud.clock.run(5 * HOUR, () => cloud.isEmpty);
  for (const { value } of cloud.ledger.entries().filter(({ tag }) => tag === 'parked')) {
    const jobs = Array.isArray(value) ? value : JSON.parse(inflateRawSync(Buffer.from(value, 'base64')).toString());
    for (const { request } of jobs) urls.push(request.url);
  }
  return { urls, invocations: Math.max(...sends.values()) };
}

test('a message that names an object seeds its list over several invocations, and keeps its bad lines', async () => {
  const { cloud } = stack({
    timeoutMs: 45_000,
    latencyMs: 1500,
    mappings: { responses: { batchSize: 1, concurrency: 2 } },
  });
  cloud.store.outside.set('s3://lists/a b.txt', Buffer.from([...URLS, 'ftp://x.test/'].join('\n')));
  cloud.seed('s3://lists/a b.txt\n');
  const { urls, invocations } = await scheduled(cloud);
  expect(invocations).toBeGreaterThan(1);
  expect([urls.length, new Set(urls).size]).toEqual([URLS.length, URLS.length]);
  expect(await cloud.rows('invalid_seeds')).toMatchObject([{ body: 'ftp://x.test/' }]);
});

test('a list that is missing is refused, and one that is damaged fails its crawl', async () => {
  const { cloud, crawl } = stack();
  cloud.seed({ list: 's3://lists/missing' });
  cloud.store.outside.set('s3://lists/cut', Buffer.from('PK\0'));
  expect((await crawl({ list: 's3://lists/cut' })).problems).toContainEqual(expect.stringContaining('not UTF-8'));
  expect(await cloud.rows('invalid_seeds')).toMatchObject([{ reason: expect.stringContaining('no such object') }]);
});

const tight = { timeoutMs: 44_000, latencyMs: 500, mappings: { responses: { batchSize: 1, concurrency: 2 } } };

test('start requests that outlast an invocation go on in the next, each scheduled once', async () => {
  const all = urlsUpTo(16_000);
  const { cloud } = stack({
    ...tight,
    spider: { startUrls: [], startRequests: () => all.map((url) => ({ url, callback: 'parse' })) },
  });
  cloud.seed({ spider: 'walk' });
  const { urls, invocations } = await scheduled(cloud);
  expect(invocations).toBeGreaterThan(1);
  expect([urls.length, new Set(urls).size]).toEqual([all.length, all.length]);
});

test('start requests that differ each time fail clearly, rather than be passed over', async () => {
  let runs = 0;
  const startRequests = () => urlsUpTo(100_000, `${runs++}/`).map(() => ({ url: `${HOME}${runs}`, callback: 'parse' }));
  const { crawl } = stack({ ...tight, timeoutMs: 41_000, spider: { startRequests } });
  expect((await crawl()).problems).toContainEqual(expect.stringContaining('Yield them in a fixed order'));
});
