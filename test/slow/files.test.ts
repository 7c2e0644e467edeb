import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { largeFile } from '../download/files/samples.ts';
import { dragline, startDragline } from '../support/cli.ts';
import { tempFolder } from '../support/folder.ts';
import { measured } from '../support/measured.ts';
import { page, serve } from '../support/site.ts';

async function storedFiles(folder: string) {
  return JSON.parse((await dragline(folder, ['query', 'SELECT * FROM files', '--format', 'json'])).stdout);
}

test('a file of 600 MB is stored, and copied out, in under 250 MB of memory', async () => {
  const file = largeFile(600);
  const { origin } = await serve({ '/': page('', '/big.bin'), '/big.bin': file.send });
  const folder = tempFolder();
  for (const args of [
    ['crawl', origin, '--download', 'bin', '-s', 'ARCHIVE=true'],
    ['export', '--files', 'out'],
  ]) {
    const { code, stderr, megabytes } = await measured(folder, args);
    expect([code, stderr]).toEqual([0, expect.not.stringContaining('has changed')]);
    console.log(`${args[0]}: ${Math.round(megabytes)} MB`);
    expect(megabytes).toBeLessThan(250);
  }
  const [{ path, sha256, bytes }] = await storedFiles(folder);
  expect([sha256, bytes, statSync(join(folder, 'out', path)).size]).toEqual([file.sha256(), file.bytes, file.bytes]);
});

test('a kill leaves no partial file in sight, and the resume stores it whole and removes the rest', async () => {
  const content = randomBytes(4_000_000);
  let isFirst = true;
  const { origin } = await serve({
    '/': page('', '/a.bin'),
    '/a.bin': (_request, response) =>
      isFirst ? response.write(content.subarray(0, 3_000_000)) : response.end(content),
  });
  const folder = tempFolder();
  const partials = () =>
    readdirSync(join(folder, '.dragline/partial')).map((name) => join(folder, '.dragline/partial', name));
  const { child } = startDragline(folder, ['crawl', origin, '--download', 'bin', '-s', 'ARCHIVE=true', '--crawl', 'c']);
  await vi.waitFor(() => expect(partials().some((path) => statSync(path).size > 2_000_000)).toBe(true), 60_000);
  child.kill('SIGKILL');
  await once(child, 'close');
  expect(existsSync(join(folder, '.dragline/files'))).toBe(false);
  isFirst = false;
  await dragline(folder, ['crawl', '--crawl', 'c']);
  expect(await storedFiles(folder)).toMatchObject([{ sha256: createHash('sha256').update(content).digest('hex') }]);
  expect(partials()).toEqual([]);
  expect((await dragline(folder, ['reparse', 'c'])).stderr).toContain('pages: the same 1 row.');
});
