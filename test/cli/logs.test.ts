import { gzipSync } from 'node:zlib';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { dragline } from '../support/cli.ts';
import { tempFolder } from '../support/folder.ts';
import { page, serve } from '../support/site.ts';

const SPIDER = `import { defineSpider } from 'dragline';
export default defineSpider({ name: 'talk', items: [], callbacks: { parse(response) { this.log.warning('Saw it', { url: response.url }); return []; } } });`;

test("logs shows a local crawl's lines, of a crawl seeded from a gzipped list, until it is deleted", async () => {
  const { origin } = await serve({ '/': page('Home') });
  const folder = tempFolder({ 'spiders/talk.ts': SPIDER });
  writeFileSync(join(folder, 'urls.gz'), gzipSync(`${origin}/\n`));
  const run = async (...args: string[]) => (await dragline(folder, args)).stdout;
  await run('seed', 'urls.gz', '--spider', 'talk', '--crawl', 'mine');
  await run('crawl', '--crawl', 'mine');
  expect(await run('logs', '--follow')).toMatch(new RegExp(`^\\S+Z WARNING: Saw it \\{"url":"${origin}/"\\}\\n$`));
  await run('delete', 'mine');
  expect(await run('logs', 'mine', '--json')).toBe('');
});
