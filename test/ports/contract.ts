import { randomBytes, randomUUID } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import type { Message, QueueName } from '../../lib/model/messages.ts';
import type { Ports } from '../../lib/ports/ports.ts';

export interface Subject {
  readonly ports: Ports;
  /** Removes and gives some of a crawl's messages that are due. */
  take(crawl: string, queue: QueueName): Promise<Message[]>;
}

const AWKWARD = 'é 漢 😀 \0 \u001b \ufffe \uffff \ud800 \r\n "\\';

/** What the stages rely on, whichever adapters are under them. */
export function portsContract(open: () => Promise<Subject>): void {
  describe('the ledger', () => {
    async function start() {
      const partition = `${randomUUID()}#rows`;
      const key = (sort: string) => ({ partition, sort });
      const entry = (sort: string, tag = 'a', value: unknown = sort) => ({ ...key(sort), tag, value });
      return { ledger: (await open()).ports.ledger, partition, key, entry };
    }
    const names = (count: number) => Array.from({ length: count }, (_, index) => String(index).padStart(4, '0'));

    test('gives back any JSON unchanged, with its tag and expiry', async () => {
      const { ledger, entry } = await start();
      const deep = JSON.parse('['.repeat(90) + ']'.repeat(90));
      const values = [AWKWARD, '', 0, 0.1 + 0.2, 1e300, false, null, { [AWKWARD]: [] }, deep, 'x'.repeat(349_000)];
      const entries = values.map((value, index) => ({ ...entry(`é😀 ${index}`, 'a', value), expiresAt: 4e12 }));
      await ledger.put(entries);
      expect(await ledger.get(entries, { consistent: true })).toEqual(entries);
    });

    test('answers more keys than one call takes in their order, with gaps for the missing', async () => {
      const { ledger, key, entry } = await start();
      const isStored = (name: string) => Number(name) % 3 === 0;
      await ledger.put(
        names(230)
          .filter(isStored)
          .map((name) => entry(name)),
      );
      const asked = names(230).reverse();
      const found = await ledger.get(asked.map(key), { consistent: true });
      expect(found.map((one) => one?.value)).toEqual(asked.map((name) => (isStored(name) ? name : undefined)));
    });

    test('applies each write whose condition holds, and shows what stopped the others', async () => {
      const { ledger, key, entry } = await start();
      await ledger.put(['1', '2', '3', '4', '5'].map((name) => entry(name, 'old')));
      const writes = [
        { ...entry('1', 'new'), if: 'absent' as const },
        { ...entry('2', 'new'), if: ['other', 'old'] },
        { ...entry('3', 'new'), if: ['other'] },
        { ...entry('4', 'new'), if: [] },
        entry('5', 'new'),
        { ...entry('6', 'new'), if: ['old'] },
        { ...entry('7', 'new'), if: 'absent' as const },
      ];
      const refused = (name: string) => ({ written: false, current: entry(name, 'old') });
      const written = { written: true };
      expect(await ledger.put(writes)).toEqual([
        refused('1'),
        written,
        refused('3'),
        refused('4'),
        written,
        { written: false },
        written,
      ]);
      const stored = await ledger.get(
        writes.map(({ sort }) => key(sort)),
        { consistent: true },
      );
      expect(stored.map((one) => one?.tag)).toEqual(['old', 'new', 'old', 'old', 'new', undefined, 'new']);
    });

    test('lets one of many rivals claim a key', async () => {
      const { ledger, entry } = await start();
      const results = await Promise.all(names(16).map((tag) => ledger.put([{ ...entry('key', tag), if: 'absent' }])));
      expect(results.flat().filter(({ written }) => written)).toHaveLength(1);
    });

    test('replaces an entry whole, expiry included', async () => {
      const { ledger, key, entry } = await start();
      await ledger.put([{ ...entry('key', 'a', { old: 1 }), expiresAt: 4e12 }]);
      await ledger.put([entry('key', 'b', { new: 1 })]);
      expect(await ledger.get([key('key')], { consistent: true })).toEqual([entry('key', 'b', { new: 1 })]);
    });

    test('applies all of a transaction or none', async () => {
      const { ledger, partition, entry } = await start();
      const tags = async () => (await ledger.list(partition, { limit: 10 })).map(({ tag }) => tag);
      await ledger.put([entry('2', 'old')]);
      expect(await ledger.transact([entry('1', 'new'), { ...entry('2', 'new'), if: 'absent' }])).toBe(false);
      expect(await tags()).toEqual(['old']);
      expect(await ledger.transact([entry('1', 'new'), { ...entry('2', 'new'), if: ['old'] }])).toBe(true);
      expect(await tags()).toEqual(['new', 'new']);
    });

    test('lists one partition in order, from after any key', async () => {
      const { ledger, partition, entry } = await start();
      await ledger.put([
        ...['b', 'a', 'd', 'B', 'é'].map((name) => entry(name)),
        { ...entry('c'), partition: `${partition}0` },
      ]);
      const list = async (limit: number, after?: string) =>
        (await ledger.list(partition, { limit, after })).map(({ sort }) => sort);
      expect(await list(10)).toEqual(['B', 'a', 'b', 'd', 'é']);
      expect(await list(2, 'B')).toEqual(['a', 'b']);
      expect(await list(10, 'c')).toEqual(['d', 'é']);
      expect(await list(10, 'é')).toEqual([]);
    });

    test('fills a listing to its limit though that takes several megabytes', async () => {
      const { ledger, partition, entry } = await start();
      await ledger.put(names(10).map((name) => entry(name, 'a', 'x'.repeat(300_000))));
      expect((await ledger.list(partition, { limit: 9 })).map(({ sort }) => sort)).toEqual(names(9));
    });

    test('deletes many keys, present or not', async () => {
      const { ledger, partition, key, entry } = await start();
      await ledger.put([...names(40), 'kept'].map((name) => entry(name)));
      await ledger.delete(names(60).map(key));
      expect(await ledger.list(partition, { limit: 100 })).toEqual([entry('kept')]);
    });

    test('adds to counters of any name, and shows the totals as the value', async () => {
      const { ledger, partition, key } = await start();
      const amounts = Object.fromEntries(
        ['tag', 'pk', 'ttl', 'a.b', '__proto__', AWKWARD, ...names(300)].map((name) => [name, 1.5]),
      );
      await ledger.add(key('stage'), amounts);
      const totals = { ...amounts, tag: -0.5, fresh: 3 };
      expect(await ledger.add(key('stage'), { tag: -2, fresh: 3 })).toEqual(totals);
      expect((await ledger.get([key('stage')], { consistent: true }))[0]!.value).toEqual(totals);
      expect((await ledger.list(partition, { limit: 1 }))[0]!.value).toEqual(totals);
    });

    test('loses none of many additions at once', async () => {
      const { ledger, key } = await start();
      await Promise.all(names(20).map(() => ledger.add(key('stage'), { pages: 1 })));
      expect(await ledger.add(key('stage'), {})).toEqual({ pages: 20 });
    });

    test('takes calls with nothing in them', async () => {
      const { ledger } = await start();
      const answers = [await ledger.get([]), await ledger.put([]), await ledger.transact([]), await ledger.delete([])];
      expect(answers).toEqual([[], [], true, undefined]);
    });
  });

  describe('the store', () => {
    test('gives back the last bytes put, or nothing', async () => {
      const { store } = (await open()).ports;
      const key = `results/${randomUUID()}/crawl_day=2026-01-01/a=b.gz`;
      expect(await store.get(key)).toBeUndefined();
      for (const bytes of [randomBytes(100_000).subarray(7), Buffer.alloc(0)]) {
        await store.put(key, bytes);
        expect(bytes.equals((await store.get(key))!)).toBe(true);
        if (bytes.length > 3)
          expect([...(await store.get(key, { offset: 1, length: 2 }))!]).toEqual([...bytes.subarray(1, 3)]);
      }
    });

    test('takes a stream, of which one that fails leaves what was there', async () => {
      const { store } = (await open()).ports;
      const key = `files/${randomUUID()}`;
      const chunks = [5_000_000, 0, 1_500_000, 7].map((size) => randomBytes(size));
      async function* stream(failure?: Error) {
        yield* failure ? chunks.toReversed() : chunks;
        if (failure) throw failure;
      }
      await store.put(key, stream());
      await expect(store.put(key, stream(new Error('cut')))).rejects.toThrow('cut');
      const whole = Buffer.concat(chunks);
      expect(whole.equals((await store.get(key))!)).toBe(true);
      for (const left of [2, 0])
        expect(await store.get(key, { offset: whole.length - left, length: 9 })).toHaveLength(left);
    });

    test('lists by prefix in order, and deletes keys present or not', async () => {
      const { store } = (await open()).ports;
      const folder = `work/${randomUUID()}/`;
      const list = async (prefix: string) => {
        const keys = [];
        for await (const key of store.list(folder + prefix)) keys.push(key.slice(folder.length));
        return keys;
      };
      expect(await list('')).toEqual([]);
      for (const name of ['b', 'ab/c', 'aa']) await store.put(folder + name, Buffer.from(name));
      expect(await list('a')).toEqual(['aa', 'ab/c']);
      await store.delete([]);
      await store.delete([`${folder}aa`, `${folder}never`]);
      expect(await list('')).toEqual(['ab/c', 'b']);
    });
  });

  describe('the queues', () => {
    async function start() {
      const subject = await open();
      const crawl = randomUUID();
      const job = (id: string) => ({
        kind: 'page' as const,
        id,
        owner: 'o',
        depth: 0,
        request: { url: `http://site.test/${id}`, callback: 'parse' } as any,
      });
      const report = { outcome: 'done' as const, at: 1 };
      async function receive(queue: QueueName, count: number) {
        const received: any[] = [];
        while (received.length < count) {
          received.push(...(await subject.take(crawl, queue)));
          await new Promise((resolve) => setTimeout(resolve, 10));
        }
        return received.sort((a, b) => a.job.id - b.job.id);
      }
      return { queues: subject.ports.queues, crawl, job, report, receive };
    }

    test('carry any number of messages, each to its own queue', async () => {
      const { queues, crawl, job, receive } = await start();
      const messages = Array.from({ length: 36 }, (_, id): Message => ({
        type: 'request',
        crawl,
        job: job(String(id)),
      }));
      await queues.send('requests', []);
      await queues.send('requests-solo', [{ message: messages[0]! }]);
      await queues.send(
        'requests',
        messages.slice(1).map((message) => ({ message })),
      );
      expect(await receive('requests', 35)).toEqual(messages.slice(1));
      expect(await receive('requests-solo', 1)).toEqual([messages[0]]);
    });

    test('carry any text, short or long', async () => {
      const { queues, crawl, job, report, receive } = await start();
      const messages = [AWKWARD, AWKWARD.repeat(100_000), randomBytes(1_000_000).toString('hex')].map(
        (data, id): Message => ({ type: 'items', crawl, job: job(String(id)), report, items: [{ table: 't', data }] }),
      );
      await queues.send(
        'items',
        messages.map((message) => ({ message })),
      );
      expect(await receive('items', 3)).toEqual(messages);
    });

    test('carry pages of any size byte for byte', async () => {
      const { queues, crawl, job, report, receive } = await start();
      const bodies = [0, 1, 290_000, 290_000, 290_000, 290_000, 3_000_000].map((size) => randomBytes(size));
      const page = { url: 'http://site.test/', headers: { 'x-text': AWKWARD } };
      await queues.send(
        'responses',
        bodies.map((body, id) => ({
          message: { type: 'response', crawl, job: job(String(id)), report, page: { ...page, body } },
        })),
      );
      for (const [
        id,
        {
          page: { body, ...rest },
        },
      ] of (await receive('responses', bodies.length)).entries()) {
        expect(rest).toEqual(page);
        expect(bodies[id]!.equals(body)).toBe(true);
      }
    });

    test('deliver no message before its delay, and take a delay of any length', async () => {
      const { queues, crawl, job, receive } = await start();
      const sentAt = Date.now();
      await queues.send(
        'requests',
        [1100, 86_400_000].map((delayMs) => ({
          message: { type: 'request', crawl, job: job(String(delayMs)) },
          delayMs,
        })),
      );
      expect((await receive('requests', 1)).map(({ job }) => job.id)).toEqual(['1100']);
      expect(Date.now() - sentAt).toBeGreaterThanOrEqual(1100);
    });
  });
}
