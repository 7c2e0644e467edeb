import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { latencyMs, readFigures } from '../../../lib/cli/report/figures.ts';
import { reportPage } from '../../../lib/cli/report/page.ts';
import { resultsFolder } from '../../results/tables/support.ts';
import { tempFolder } from '../../support/folder.ts';
import { CHROMIUM, openInChromium } from './chromium.ts';
import { shopReport } from './shop.ts';

const MARKUP = `"'></td></title></style><script>window.ran=1</script><img src=x onerror="window.ran=1">${'w'.repeat(100)}`;

test('the figures count each row once', async () => {
  const { figures } = await shopReport('text');
  expect(figures.outcomes).toEqual({ done: 17, skipped: 0, failed: 3 });
  expect([0.5, 0.95, 1].map((share) => latencyMs(figures.total, share))).toEqual([100, 190, 200]);
  expect(figures.hosts.get('img.example')).toMatchObject({ requests: 5, failed: 3, bytes: 5000 });
  expect(Object.fromEntries(figures.tables[0]!.filled)).toEqual({ title: 8, price: 8, isbn: 2, tags: 4 });
});

test('a crawl with no rows has a report', async () => {
  const figures = await readFigures(await resultsFolder().start('empty', []));
  const page = reportPage({ ...(await shopReport('text')), stats: {}, figures });
  expect(page).toContain('No request has ended.');
  expect(page).not.toMatch(/NaN|undefined|Infinity/);
});

test.skipIf(!CHROMIUM && !process.env.CI)(
  'in Chromium, the report shows its figures, and scraped text as text',
  async () => {
    const folder = tempFolder({ 'report.html': reportPage(await shopReport(MARKUP)) });
    const url = pathToFileURL(join(folder, 'report.html')).href;
    const { evaluate, events, resize } = await openInChromium(url);
    await resize(1200);
    const sections = await evaluate(`Object.fromEntries([...document.querySelectorAll('h2')].map((h2) => [
    h2.firstChild.data,
    [...h2.parentNode.querySelectorAll('tbody tr')].map((row) => [...row.cells].map((cell) => cell.innerText)),
  ]))`);
    expect(sections['Outcomes'][0]).toEqual(['done', '17', '85.0%', '']);
    expect(sections['Statuses'][1]).toEqual(['503 Service Unavailable', '3', '15.0%', '']);
    expect(sections['Hosts and latency'][0]).toEqual([
      'shop.example',
      '15',
      '0',
      '15.0 kB',
      '80 ms',
      '150 ms',
      '150 ms',
    ]);
    expect(sections['Failures by cause'].map((row: string[]) => row.slice(0, 2))).toEqual([
      ['http 503', '2'],
      [MARKUP, '1'],
    ]);
    expect(sections['Table books']).toContainEqual(['isbn', 'string', '2', '25.0%', '']);
    expect(sections['Table books']).toContainEqual([MARKUP, '0', '978', JSON.stringify([MARKUP])]);
    expect(sections['Estimated cost'].at(-1)).toEqual(['Total', '', '', '$0.90']);

    // The first ten seconds hold four requests, and the next ten hold one.
    const heights = await evaluate(
      `[...document.querySelectorAll('.bars i')].map((bar) => bar.getBoundingClientRect().height)`,
    );
    expect(heights[0] / heights[1]).toBeCloseTo(4, 1);

    expect(await evaluate(`[window.ran ?? 0, document.querySelectorAll('script, img').length]`)).toEqual([0, 0]);
    const requested = events.filter(({ method }) => method === 'Network.requestWillBeSent');
    expect(requested.map(({ params }) => params.request.url)).toEqual([url]);
    expect(events.filter(({ method }) => method === 'Log.entryAdded')).toEqual([]);
    for (const width of [1200, 375]) {
      await resize(width);
      expect(await evaluate('document.documentElement.scrollWidth')).toBeLessThanOrEqual(width);
    }
  },
);
