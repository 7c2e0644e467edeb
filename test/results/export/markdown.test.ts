import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { markdownPaths } from '../../../lib/results/export/markdown-names.ts';
import { writeMarkdown } from '../../../lib/results/export/markdown.ts';
import { OwnFiles } from '../../../lib/results/export/own-files.ts';
import { tempFolder } from '../../support/folder.ts';

const pathsOf = (...paths: string[]) => [...markdownPaths(paths.map((path) => `https://a.test${path}`)).values()];

test.each([
  ['/', 'index.md'],
  ['/a/b.html', 'a/b.md'],
  ['/%2e%2e%2f%2e%2e%2fetc/..%5cpasswd', 'etc/passwd.md'],
  ['/.git/-rf', 'git/rf.md'],
  ['/con/NUL.txt', 'con_/NUL_.txt.md'],
  ['/a.md/llms.txt/x', 'a.md_/llms.txt_/x.md'],
  ['/caf%C3%A9/%E8%9C%98?q=a:b*%00', 'café/蜘-q-a-b.md'],
  [`/${'蜘'.repeat(200)}`, `${'蜘'.repeat(26)}.md`],
  [`/${'abc/'.repeat(400)}x`, `${'abc/'.repeat(30)}x.md`],
])('%s is written as %s', (path, file) => {
  expect(pathsOf(path)).toEqual([file]);
});

test('pages never share a file, in any order and where case is ignored', () => {
  const paths = ['/a', '/A', '/a.html', '/a.php', '/a?', '/', '/index.html'];
  expect(new Set(pathsOf(...paths).map((path) => path.toLowerCase())).size).toBe(paths.length);
  expect(pathsOf(...paths.toReversed())).toEqual(pathsOf(...paths));
  expect([...markdownPaths(['http://a.test:81/', 'http://b.test/']).values()]).toEqual([
    'a.test-81/index.md',
    'b.test/index.md',
  ]);
});

test('a title stays text in the front matter and in llms.txt', async () => {
  const folder = tempFolder();
  const title = 'a"\n---\n](javascript:x) <b>';
  await writeMarkdown(new OwnFiles(folder, ''), async function* () {
    yield [{ url: 'https://a.test/', title, markdown: 'x' } as any];
  });
  const read = (name: string) => readFileSync(join(folder, name), 'utf8');
  expect(read('index.md')).toBe(`---\nurl: "https://a.test/"\ntitle: ${JSON.stringify(title)}\n---\n\nx\n`);
  expect(read('llms.txt')).toContain('- [a" --- \\](javascript:x) \\<b>](index.md)');
});
