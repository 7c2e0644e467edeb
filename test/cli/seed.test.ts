import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { readSeeds } from '../../lib/cli/input/seed-input.ts';
import { enterFolder, run, runWithInput, spiderSource } from './run.ts';

const urls = ['https://books.example/a', 'https://books.example/café'];
const [a, b] = urls;

test.each<[string, string | Uint8Array]>([
  ['a BOM, CRLF, blank lines and comments', `\ufeff# mine\r\n${a}\r\n\r\n  ${b}  \r\n${a}\r\n`],
  ['UTF-16', Buffer.from(`\ufeff${a}\r\n${b}\r\n`, 'utf16le')],
  ['a title, a header and semicolons', `Spring list;\nName;URL\nEmma;${a}\n;\n"Café; noir";${b}\n`],
])('a list with %s gives the clean URLs', async (_, content) => {
  enterFolder({ list: content });
  expect(await readSeeds(['list'])).toEqual({ urls, rejections: [] });
});

test.each([
  [['example.com'], 'has no scheme'],
  [['missing.txt'], 'There is no file missing.txt.'],
  [['empty'], 'The list is empty.'],
  [['latin'], 'latin is not UTF-8'],
  [['book.xlsx'], 'Save it as plain text'],
  [['spiders'], 'That is a folder'],
  [[a!, '--spider', 'boks'], 'Did you mean books?'],
  [[a!, '--spider', 'books', '-a', 'x=1'], 'has no argument x'],
  [[a!, '--crawl', 'a b'], 'cannot name a crawl'],
])('seed %j is refused and leaves nothing', async (args, message) => {
  const folder = enterFolder({
    empty: '\n# nothing\n',
    latin: Buffer.from(b!, 'latin1'),
    'book.xlsx': 'PK\x03\x04\0\0',
    'spiders/books.ts': spiderSource(''),
  });
  const { code, stderr } = await run('seed', ...args);
  expect(code).not.toBe(0);
  expect(stderr).toContain(message);
  expect(readdirSync(folder)).not.toContain('.dragline');
});

test('a bad line spares its neighbours, and a later seed joins the same crawl', async () => {
  enterFolder();
  const first = await runWithInput(`${a}\nbooks.example/b\n`, 'seed');
  const id = first.stdout.trim();
  expect(first).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(
      `Added 1 URL to crawl ${id}, and left out 1 bad line.\nNext: dragline crawl --crawl ${id}\n`,
    ),
  });
  expect(first.stderr).toContain('line 2: "books.example/b" has no scheme');
  expect(await run('seed', b!)).toMatchObject({ code: 0, stdout: `${id}\n` });
});
