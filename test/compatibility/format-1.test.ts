import { cpSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { toEntry } from '../../lib/runtime/aws/ledger-items.ts';
import { fromBody } from '../../lib/runtime/aws/message-body.ts';
import { Cloud } from '../simulation/cloud.ts';
import { dragline } from '../support/cli.ts';
import { crawl } from '../support/crawl.ts';
import { tempFolder } from '../support/folder.ts';
import shelf from '../fixtures/format-1/project/spiders/shelf.ts';

const FIXTURES = 'test/fixtures/format-1';
const BOOKS = Array.from({ length: 20 }, (_, n) => ({ n, title: `Böok ${n} 📚`, tags: ['a', 'b'] }));

/** The spider's downloader invents its site, whose name must not go to a name server. */
const NO_LOOK_UP = ['-s', 'ROBOTSTXT_OBEY=false'];

function savedProject() {
  const folder = tempFolder();
  cpSync(`${FIXTURES}/project`, folder, { recursive: true });
  const run = async (...args: string[]) => {
    const { code, stdout, stderr } = await dragline(folder, args);
    expect(code, stderr).toBe(0);
    return stdout;
  };
  const json = async (...args: string[]) => JSON.parse(await run(...args));
  const books = (id: string) =>
    json('query', `SELECT n, title, tags FROM books WHERE crawl_id = '${id}' ORDER BY added`, '--format', 'json');
  return { run, json, books };
}

test("a saved folder's finished crawl can be queried, its failures listed and its memory renewed", async () => {
  const { run, json, books } = savedProject();
  expect(await books('finished')).toEqual(BOOKS);
  expect(await json('status', 'finished', '--json')).toMatchObject({ status: 'succeeded', stats: { items: 20 } });
  expect(await run('failures', 'finished')).toContain('http://shelf.test/gone');
  // What that release remembered says nothing of the code that read it, so each page is stored once more.
  await run('crawl', 'shelf', '--crawl', 'next', '-s', 'REMEMBER=skip', ...NO_LOOK_UP);
  expect((await json('status', 'next', '--json')).stats).toMatchObject({ items: 20, items_unchanged: 0 });
  await run('crawl', 'shelf', '--crawl', 'later', '-s', 'REMEMBER=skip', ...NO_LOOK_UP);
  expect((await json('status', 'later', '--json')).stats).toMatchObject({ items: 0, items_unchanged: 20 });
});

test("a saved folder's killed crawl goes on, with its cookies, to each row once", async () => {
  const { run, books } = savedProject();
  expect((await books('killed')).length).toBeLessThan(20);
  await run('crawl', '--crawl', 'killed', '-s', 'DOWNLOAD_DELAY=0', ...NO_LOOK_UP);
  expect(await books('killed')).toEqual(BOOKS);
});

test("a stack's saved messages, items and files carry its open crawl to the end", async () => {
  const { savedAt, sqs, dynamodb, s3 } = JSON.parse(readFileSync(`${FIXTURES}/stack.json`, 'utf8'));
  // Virtual time would run on while the cookie library was being loaded.
  await crawl(shelf, { settings: { robotstxtObey: false } });
  // With repair off, only the saved messages can move it on.
  const cloud = new Cloud({ spiders: [shelf], repair: false });
  await cloud.clock.run(savedAt - cloud.clock.now());
  await cloud.ledger.put(dynamodb.map(toEntry));
  for (const { key, base64 } of s3) await cloud.store.put(key, Buffer.from(base64, 'base64'));
  expect((await cloud.rows('books')).length).toBeLessThan(20);
  const types = new Set<string>();
  for (const { queue, visibleAt, body } of sqs) {
    const message = await fromBody(cloud.store, body);
    types.add(message.type);
    await cloud.queues.send(queue, [{ message, delayMs: visibleAt - savedAt }]);
  }
  expect(types).toEqual(new Set(['expand', 'request', 'wake', 'response', 'items']));
  expect(await cloud.finish()).toMatchObject({ crawl: 'open', status: 'succeeded', stats: { items: 20 } });
  expect((await cloud.rows('books')).sort((a, b) => a.n - b.n)).toMatchObject(BOOKS);
});
