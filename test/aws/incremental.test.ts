import { expect, test } from 'vitest';
import { page, serve } from '../support/site.ts';
import { runFunctions, sharedStack } from './support/shared-stack.ts';
import { select } from './support/trino.ts';

test('a second crawl of 1,000 pages, with 10 changed and 5 new, yields exactly those 15', async () => {
  const titles = Array.from({ length: 1000 }, (_, n) => `Product ${n}`);
  let notModified = 0;
  const { origin } = await serve((target) => {
    if (target === '/') return page('Shop', ...titles.map((_, n) => `/${n}`));
    const n = Number(target.slice(1));
    const title = titles[n];
    if (title === undefined || n % 2 === 1) return title && page(title);
    return ({ headers }, response) => {
      const etag = `"${title}"`;
      if (headers['if-none-match'] !== etag)
        return response.writeHead(200, { etag, 'content-type': 'text/html' }).end(page(title));
      notModified++;
      return response.writeHead(304, { etag }).end();
    };
  });
  const stack = await sharedStack();
  const lambda = await runFunctions(stack);
  const titlesFrom = async (crawl: string) => {
    await stack.sendSeeds([{ spider: 'shop', url: `${origin}/`, crawl }]);
    await lambda.finished(crawl);
    const rows = await select(stack.config.database, `SELECT title FROM products WHERE crawl_id = '${crawl}'`);
    return rows.map(({ title }): string => title).sort();
  };
  expect(await titlesFrom('first')).toEqual(titles.toSorted());

  for (let n = 0; n < 10; n++) titles[n] += ' on sale';
  titles.push('A', 'B', 'C', 'D', 'E');
  expect(await titlesFrom('second')).toEqual([...titles.slice(0, 10), ...titles.slice(1000)].sort());
  expect(notModified).toBe(495);
});
