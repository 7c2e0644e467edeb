import { appendFileSync, readdirSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { sha1 } from '../../../lib/base/hash.ts';
import { OwnFiles } from '../../../lib/results/export/own-files.ts';
import { tempFolder } from '../../support/folder.ts';

function write(folder: string, owner: string, ...paths: string[]) {
  const files = new OwnFiles(folder, owner);
  for (const path of paths) files.write(path, 'text');
  return files;
}

const list = (folder: string) => readdirSync(folder, { recursive: true, encoding: 'utf8' }).sort();

test("an owner's old files go, and not the user's, one that was edited, or another owner's", () => {
  const folder = tempFolder({ 'mine.md': 'text', 'b/mine.md': 'text' });
  write(folder, 'us', 'stays.md', 'a/deep/gone.md', 'b/gone.md', 'edited.md', 'taken.md').removeRest();
  write(folder, 'them', 'theirs.md', 'taken.md').removeRest();
  writeFileSync(join(folder, 'edited.md'), 'text, and my notes');
  // An export that was killed before its end.
  write(folder, 'us', 'half.md');
  expect(write(folder, 'us', 'stays.md').removeRest()).toBe(3);
  expect(list(folder)).toEqual([
    '.dragline-files',
    'b',
    'b/mine.md',
    'edited.md',
    'mine.md',
    'stays.md',
    'taken.md',
    'theirs.md',
  ]);
});

test('nothing outside the folder is removed, whatever the record says and wherever a link leads', () => {
  const top = tempFolder({ 'outside.md': 'text', 'out-too/near.md': 'text' });
  const folder = join(top, 'out');
  write(folder, 'us', 'moved/page.md').removeRest();
  renameSync(join(folder, 'moved'), join(top, 'moved'));
  symlinkSync(join(top, 'moved'), join(folder, 'moved'), 'junction');
  for (const path of ['../outside.md', '../out-too/near.md', join(top, 'outside.md'), '.', 'missing.md', 'a\0b'])
    appendFileSync(join(folder, '.dragline-files'), `\n${sha1('us')} ${sha1('text')} ${path}\nnot a line`);
  expect(write(folder, 'us', 'index.md').removeRest()).toBe(0);
  expect(list(top)).toEqual(expect.arrayContaining(['outside.md', 'out-too/near.md', 'moved/page.md']));
});
