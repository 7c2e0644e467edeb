import { cpSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { openLocalPorts, withTemporaryPorts } from '../../../lib/runtime/local/ports.ts';
import { dragline } from '../../support/cli.ts';
import { tempFolder } from '../../support/folder.ts';
import { page, serve } from '../../support/site.ts';

const entries = Array.from({ length: 2000 }, (_, n) => ({ partition: 'p', sort: `entry ${n}`, tag: 't', value: n }));
let sound: Buffer;

beforeAll(() =>
  withTemporaryPorts(async ({ ledger, disk }) => {
    await ledger.put(entries);
    sound = readFileSync(disk.path);
  }),
);

function folderWith(bytes: Uint8Array) {
  const folder = tempFolder();
  cpSync(import.meta.filename, join(folder, 'definitions/any'));
  writeFileSync(join(folder, 'state.mdb'), bytes);
  return folder;
}

const flipped = (bytes: Buffer, at: number) => Buffer.from(bytes).fill(bytes[at]! ^ 0xff, at, at + 1);

test.for<[string, () => Uint8Array]>([
  ['empty', () => Buffer.alloc(0)],
  ['cut within a page', () => sound.subarray(0, 10_000)],
  ['cut after its first page', () => sound.subarray(0, 4096)],
  ['cut after half its pages', () => sound.subarray(0, 4096 * Math.floor(sound.length / 8192))],
  ['short of its last page', () => sound.subarray(0, -4096)],
  ['overwritten', () => Buffer.alloc(sound.length, 'Some text.')],
  ['zeroed in part', () => Buffer.from(sound).fill(0, 8 * 4096, 12 * 4096)],
  ['changed in one byte of a value', () => flipped(sound, sound.indexOf('["t",1999') + 2)],
])('a state file that is %s is named, with the way out', ([, damage]) => {
  const folder = folderWith(damage());
  expect(() => openLocalPorts(folder)).toThrow(/state\.mdb is damaged: .* move it away/);
});

test('a copy of a sound one opens whole', async () => {
  const { ledger, disk } = openLocalPorts(folderWith(sound));
  expect(await ledger.list('p', { limit: 5000 })).toHaveLength(2000);
  await disk.close();
});

test('the command line names a truncated state file, and its way out keeps the results', async () => {
  const { origin } = await serve({ '/': page('Home') });
  const folder = tempFolder();
  await dragline(folder, ['crawl', origin]);
  const path = join(folder, '.dragline/state.mdb');
  writeFileSync(path, readFileSync(path).subarray(0, 3 * 4096));
  for (const args of [['status'], ['crawl', origin]]) {
    const { code, stderr } = await dragline(folder, args);
    expect([code, stderr]).toEqual([2, expect.stringContaining('.dragline/state.mdb is damaged: its end is missing')]);
  }
  renameSync(path, `${path}.damaged`);
  expect((await dragline(folder, ['query', 'SELECT title FROM pages'])).stdout).toContain('Home');
});
