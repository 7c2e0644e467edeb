import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, test, vi } from 'vitest';
import { openLocalPorts } from '../../lib/runtime/local/ports.ts';
import { crawl } from '../support/crawl.ts';
import { tempFolder } from '../support/folder.ts';
import { page, serve } from '../support/site.ts';
import { enterFolder, run } from './run.ts';
import { locked } from '../support/read-only-fs.ts';

vi.mock('node:fs', async (fs) => (await import('../support/read-only-fs.ts')).withLockedFolder(await fs()));

test('query, export and changes read a read-only folder, and write nothing in it', async () => {
  const { origin } = await serve({ '/': page('Home') });
  const state = resolve(enterFolder(), '.dragline');
  const ports = openLocalPorts(state);
  await crawl(`${origin}/`, {}, ports);
  await ports.disk.close();
  const files = () =>
    readdirSync(state, { recursive: true, encoding: 'utf8' }).map((name) => [
      name,
      statSync(join(state, name)).mtimeMs,
    ]);
  const [before, output] = [files(), join(tempFolder(), 'rows.csv')];
  locked.folder = process.cwd();
  expect((await run('query', 'SELECT title FROM pages_current', '--format', 'csv')).stdout).toBe('title\r\nHome\r\n');
  expect(JSON.parse((await run('changes')).stdout)).toMatchObject({ change: 'added', title: 'Home' });
  expect((await run('export', '-o', output)).code).toBe(0);
  expect(readFileSync(output, 'utf8')).toContain('Home');
  expect(JSON.parse((await run('export', '--current', '--spider', 'site')).stdout)).toMatchObject({ title: 'Home' });
  expect(files()).toEqual(before);
});
