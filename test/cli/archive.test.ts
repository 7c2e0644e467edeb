import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { members, response } from '../content/warc/records.ts';
import { routes, sortedLines } from '../download/archive/site.ts';
import { dragline } from '../support/cli.ts';
import { tempFolder } from '../support/folder.ts';
import { page, serve } from '../support/site.ts';

const spiderFile = (origin: string, selector: string) => `
  import { defineItem, defineSpider, z } from 'dragline';
  const Row = defineItem('files', { url: z.string(), text: z.string().optional() });
  export default defineSpider({
    name: 'mine', items: [Row], startUrls: ['${origin}/'], args: { mark: z.string() },
    callbacks: {
      parse: (response) => response.followAll(['/a', '/b'], 'detail', { meta: { n: 1 } }),
      *detail(response) {
        const text = response.css('${selector}::text').get();
        yield Row({ url: response.url, text: text && text + this.args.mark + response.meta.n });
        yield response.download('/report.pdf');
      },
    },
  });`;

test("reparse mends a wrong selector, in a project that has a table named files; and parse debugs on the crawl's bytes", async () => {
  const { origin, hits } = await serve(routes);
  const folder = tempFolder({ 'spiders/mine.ts': spiderFile(origin, 'h1') });
  const run = (...args: string[]) => dragline(folder, args);
  await run('crawl', 'mine', '-a', 'mark=!', '-s', 'ARCHIVE=true', '--crawl', 'first');
  hits.length = 0;
  writeFileSync(join(folder, 'spiders/mine.ts'), spiderFile(origin, 'title'));
  const { code, stdout, stderr } = await run('reparse', 'first', '-o', '-');
  expect([code, sortedLines(stdout).map((line) => JSON.parse(line).text)]).toEqual([0, ['Café!1', 'B!1']]);
  expect(stderr).toContain('files: 2 -> 2 rows. 0 the same, 2 new or changed');
  expect(stderr).toMatch(/text +coverage +50% +-> +100%/);
  const counts = 'SELECT (SELECT count(text) FROM files) AS own, (SELECT count(sha256) FROM dragline_files) AS kept';
  expect(JSON.parse((await run('query', counts, '--format', 'json')).stdout)).toEqual([{ own: 3, kept: 2 }]);
  expect((await run('parse', `${origin}/a`, '--archive', 'first')).stdout).toContain("text: 'Café!1'");
  expect((await run('fetch', `${origin}/b`, '--archive', 'first')).stdout).toBe(routes['/b']);
  expect(hits).toEqual([]);
});

test('--replay takes several files, reports damage by offset, and names what is wrong with other files', async () => {
  const [a, b, c] = members(['a', 'b', 'c'].map((name) => response(`http://old.test/${name}`, page(name)))) as [
    Buffer,
    Buffer,
    Buffer,
  ];
  const cwd = tempFolder({
    '1.warc.gz': Buffer.concat([a, b.subarray(0, 50)]),
    '2.warc.gz': c,
    'x.wacz': 'PK\x03\x04',
  });
  const { stdout, stderr } = await dragline(cwd, ['crawl', '--replay', '1.warc.gz', '2.warc.gz', '-o', '-']);
  expect(sortedLines(stdout).map((line) => JSON.parse(line).title)).toEqual(['a', 'c']);
  expect(stderr).toContain(`1.warc.gz has a damaged record at offset ${a.length}.`);
  expect(await dragline(cwd, ['crawl', '--replay', 'x.wacz'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Unzip it'),
  });
});
