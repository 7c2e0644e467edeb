import { expect, test } from 'vitest';
import { dragline } from '../support/cli.ts';
import { tempFolder } from '../support/folder.ts';
import { page, serve } from '../support/site.ts';

test('the site spider is incremental with REMEMBER, until it is told to forget', async () => {
  // A page with no remembered kin could be a listing, and would be revalidated.
  const leaves = { '/a': page('A'), '/b': page('B'), '/c': page('C') };
  const { origin, hits } = await serve({ '/': page('Home', ...Object.keys(leaves)), ...leaves });
  const folder = tempFolder();
  const crawl = () => dragline(folder, ['crawl', `${origin}/`, '-s', 'REMEMBER=skip']);
  expect((await crawl()).code).toBe(0);

  const misspelt = await dragline(folder, ['forget', 'sit']);
  expect([misspelt.code, misspelt.stderr]).toEqual([2, expect.stringContaining('Did you mean site?')]);
  expect((await dragline(folder, ['forget', 'site', `${origin}/a`])).stderr).toContain('forgot 1 page.');

  hits.length = 0;
  expect((await crawl()).code).toBe(0);
  expect(hits.filter((target) => target !== '/robots.txt')).toEqual(['/', '/a']);
});
