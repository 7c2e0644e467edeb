import { expect, test } from 'vitest';
import { changeResults } from '../../../lib/results/edition/changes.ts';
import { comparedResults } from '../../../lib/cli/backend/changes.ts';
import { visibleRows } from '../../../lib/results/tables/visible-rows.ts';
import { readCrawl } from '../../../lib/state/crawls.ts';
import { crawl, tempPorts } from '../../support/crawl.ts';
import { serve } from '../../support/site.ts';
import { queryFolder } from '../tables/support.ts';

test('documents have current rows and changes, and a crawl without CONTENT removes only those that are gone', async () => {
  const texts: Record<string, string> = { '/': 'Home', '/a': 'First', '/b': 'Second' };
  const links = '<nav><a href="/a">A</a><a href="/b">B</a></nav>';
  const { origin } = await serve((path) => texts[path] && `<title>Same</title>${links}<main><p>${texts[path]}</main>`);
  const ports = tempPorts();
  const again = async (content: boolean) => {
    const { id } = await crawl(`${origin}/`, { settings: { content, remember: 'revalidate' } }, ports);
    const results = changeResults(await comparedResults({ store: ports.store }, (await readCrawl(ports.ledger, id))!));
    const changes: string[] = [];
    for (const table of results.tables)
      for await (const rows of visibleRows(results, table))
        for (const row of rows as any[]) changes.push(`${row.change} ${row.table} ${new URL(row.url).pathname}`);
    return changes.sort();
  };
  await again(true);
  texts['/a'] = 'Edited';
  expect(await again(true)).toEqual(['changed documents /a']);
  delete texts['/b'];
  expect(await again(false)).toEqual(['removed documents /b', 'removed pages /b']);
  expect(await queryFolder(ports, 'SELECT text FROM documents_current ORDER BY url')).toEqual([
    { text: 'Home' },
    { text: 'Edited' },
  ]);
});
