import { rmSync, writeFileSync } from 'node:fs';
import { crawl } from 'dragline/run';
import { expect, test } from 'vitest';
import { openLocalPorts } from '../../lib/runtime/local/ports.ts';
import { updateCrawl } from '../../lib/state/crawls.ts';
import { dragline } from '../support/cli.ts';
import { run } from './run.ts';
import { openShop, printed } from './shop.ts';

const status = async (id: string) => JSON.parse((await run('status', id, '--json')).stdout);
const refusal = (message: RegExp) => ({ code: 2, stderr: expect.stringMatching(message) });

test('a held crawl exits with 1, keeps its rows, says so everywhere, and can be published', async () => {
  const { site, origin, current, truth, changes } = await openShop({ inline: true });
  writeFileSync(
    'shop.ts',
    `import { defineItem, defineSpider, z } from 'dragline';
    const Product = defineItem('products', { sku: z.string(), price: z.number() }, { key: 'sku' });
    export default defineSpider({ name: 'shop', items: [Product], startUrls: ['${origin}/all/0'], callbacks: {
      *parse(response) {
        for (const each of response.css('.product'))
          yield Product({ sku: each.css('.sku::text').get(''), price: Number(each.css('.price::text').get()) });
        yield* response.followAll(response.css('a.next'), 'parse');
      } } });`,
  );
  expect((await dragline('.', ['crawl', 'shop.ts', '--crawl', 'one'])).code).toBe(0);
  site.genres.all!.length = 15;
  const held = await dragline('.', ['crawl', 'shop.ts', '--crawl', 'two', '-o', '-']);
  expect(held).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/two failed[^]*is held[^]*Next: dragline repair[^]* dragline publish two\n$/),
  });
  expect(held.stdout.trim().split('\n')).toHaveLength(15);
  expect(await status('two')).toMatchObject({ status: 'failed', published: false, changes: null });
  expect((await run('status')).stdout).toMatch(/Published +no/);
  expect((await run('crawls')).stdout).toMatch(/two +shop +failed \(held\)/);
  expect((await run('report', '-o', '-')).stdout).toContain('It was not published');
  expect(await run('changes')).toMatchObject({ ...refusal(/was held[^]*run: dragline publish two/), stdout: '' });
  expect(await run('retry')).toMatchObject({ code: 1, stderr: expect.stringContaining('dragline publish two') });
  expect((await run('export', '--current')).stderr).toContain('not published');
  expect(await current()).toHaveLength(40);

  expect(await run('publish', 'two')).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('0 changed, 25 removed'),
  });
  expect(await status('two')).toMatchObject({ status: 'succeeded', published: true, problems: [] });
  expect(await current()).toEqual(truth());
  expect(await changes()).toHaveLength(25);
  expect((await dragline('.', ['crawl', 'shop.ts'])).code).toBe(0);
  expect(await printed('changes')).toEqual([]);
});

test("publish refuses a crawl that is older than its scope's edition, one that succeeded, and an unknown one", async () => {
  const { site, day, current, truth } = await openShop({ inline: true });
  await day();
  const rest = site.genres.all!.splice(5);
  await day();
  site.genres.all!.push(...rest);
  await day();
  expect(await run('publish', 'day2')).toMatchObject(refusal(/day2/));
  expect(await run('publish', 'day3')).toMatchObject(refusal(/day3/));
  expect(await run('publish', 'day9')).toMatchObject(refusal(/no crawl day9/));
  expect(await status('day2')).toMatchObject({ status: 'failed', published: false });
  expect(await current()).toEqual(truth());

  rmSync('.dragline/state.mdb');
  expect(await run('changes', 'day2')).toMatchObject(refusal(/not published/));
  expect(await printed('changes', 'day1')).toHaveLength(40);
  expect(await current()).toEqual(truth());
});

test('a crawl that was killed before it was judged has not succeeded yet', async () => {
  const { day } = await openShop({ inline: true });
  await day();
  const ports = openLocalPorts('.dragline');
  await updateCrawl(ports, 'day1', () => ({ changes: undefined, notified: undefined }));
  await ports.disk.close();
  expect(await status('day1')).toMatchObject({ status: 'idle', published: false });
  expect(await run('status', '--follow')).toMatchObject({ code: 1, stderr: expect.stringContaining('--crawl day1') });
});

test("a program's crawl has changes only if it was published", async () => {
  const { site, spider } = await openShop({ inline: true });
  const result = () => crawl(spider(), { folder: '.dragline', log() {} }).result();
  expect(await result()).toMatchObject({ problems: [], changes: { added: 40 } });
  site.genres.all!.length = 5;
  const held = await result();
  expect(held.problems.join()).toContain(`dragline publish ${held.crawl}`);
  expect(held.changes).toBeUndefined();
});
