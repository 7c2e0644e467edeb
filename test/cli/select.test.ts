import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { dragline } from '../support/cli.ts';
import { tempFolder } from '../support/folder.ts';
import { page, serve } from '../support/site.ts';

test('select prints the matches in a URL, and fails on an error status', async () => {
  const { origin } = await serve({ '/': page('Home', 'a', 'b') });
  const select = (path) => dragline(tempFolder(), ['select', origin + path, '--xpath', '//a/@href']);
  expect(await select('/')).toMatchObject({ code: 0, stdout: 'a\nb\n' });
  expect(await select('/gone')).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining('404') });
});

test('select reads a file in its own encoding and syntax, or stdin with either parser', async () => {
  const folder = tempFolder();
  writeFileSync(join(folder, 'feed.rss'), Buffer.from('\ufeff<rss><link>é</link></rss>', 'utf16le'));
  expect((await dragline(folder, ['select', 'feed.rss', '--css', 'link::text', '--json'])).stdout).toBe('["é"]\n');
  const args = ['select', '-', '--css', 'tbody ::text', '--parser', 'html5'];
  expect((await dragline(folder, args, { input: '<table><td>1' })).stdout).toBe('1\n');
});

test('select names a bad query without a stack', async () => {
  expect(await dragline(tempFolder(), ['select', '-', '--xpath', '//a['])).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/^[^\n]*Bad XPath query[^\n]*\n$/),
  });
});

test('select says what to do about a URL with no scheme', async () => {
  expect(await dragline(tempFolder(), ['select', 'books.example/1', '--css', 'h1'])).toMatchObject({
    code: 2,
    stderr: 'There is no file books.example/1. If it is a URL, start it with https:// or http://.\n',
  });
});
