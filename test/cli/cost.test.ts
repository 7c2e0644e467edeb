import { expect, test } from 'vitest';
import { dragline } from '../support/cli.ts';
import { page, serve } from '../support/site.ts';
import { enterFolder, run } from './run.ts';

test('cost prices a crawl of any size from a local sample, and sees the delay that robots.txt set', async () => {
  const links = ['/1', '/2', '/3', '/4', '/5'];
  const { origin } = await serve((target) =>
    target === '/robots.txt'
      ? (_, response) => response.end('User-agent: *\nCrawl-delay: 0.2')
      : page(target, ...links),
  );
  const folder = enterFolder();
  expect(await run('cost')).toMatchObject({ code: 2, stderr: expect.stringContaining('Nothing has been crawled') });
  await dragline(folder, ['crawl', origin]);

  const { stdout, stderr } = await run('cost');
  expect(stdout).toMatch(/6 pages of 1 host.*100% +on hosts that were asked.*For 1,000,000 pages.*Estimated cost: \$/s);
  expect(stderr).toContain('only 6 pages');
  const dollars = async (pages: string) => JSON.parse((await run('cost', '--json', '--pages', pages)).stdout).dollars;
  const quarter = await dollars('250000');
  for (const same of ['250k', '250,000', '0.25M', '2.5e5']) expect(await dollars(same)).toBe(quarter);
  expect(await dollars('1m')).toBeCloseTo(4 * quarter);
  for (const bad of ['0', 'many', '1.5', '2,5M', '1e99'])
    expect((await run('cost', '--pages', bad)).stderr).toContain(`--pages cannot be "${bad}"`);
});
