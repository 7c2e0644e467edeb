import { expect, test } from 'vitest';
import shelf from '../fixtures/format-1/project/spiders/shelf.ts';
import { crawl } from '../support/crawl.ts';
import { savedProject, savedStack } from './saved.ts';

const BOOKS = Array.from({ length: 20 }, (_, n) => ({ n, title: `Böok ${n} 📚`, tags: ['a', 'b'] }));

/** The spider's downloader invents its site, whose name must not go to a name server. */
const NO_LOOK_UP = ['-s', 'ROBOTSTXT_OBEY=false'];

function savedShelf() {
  const { run, json, query } = savedProject('format-1/project');
  const books = (id: string) => query(`SELECT n, title, tags FROM books WHERE crawl_id = '${id}' ORDER BY added`);
  return { run, json, books };
}

test("a saved folder's finished crawl can be queried, its failures listed and its memory renewed", async () => {
  const { run, json, books } = savedShelf();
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
  const { run, books } = savedShelf();
  expect((await books('killed')).length).toBeLessThan(20);
  await run('crawl', '--crawl', 'killed', '-s', 'DOWNLOAD_DELAY=0', ...NO_LOOK_UP);
  expect(await books('killed')).toEqual(BOOKS);
});

test("a stack's saved messages, items and files carry its open crawl to the end", async () => {
  // Virtual time would run on while the cookie library was being loaded.
  await crawl(shelf, { settings: { robotstxtObey: false } });
  const { cloud, migrate, release } = await savedStack('format-1/stack.json', shelf);
  while (!(await migrate())) await cloud.clock.run(cloud.workerOptions.graceMs);
  expect((await cloud.rows('books')).length).toBeLessThan(20);
  expect(await release()).toEqual(new Set(['expand', 'request', 'wake', 'response', 'items']));
  expect(await cloud.finish()).toMatchObject({ crawl: 'open', status: 'succeeded', stats: { items: 20 } });
  expect((await cloud.rows('books')).sort((a, b) => a.n - b.n)).toMatchObject(BOOKS);
});
