import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { localStore } from '../../../lib/runtime/local/store.ts';
import { tempFolder } from '../../support/folder.ts';

const disk = vi.hoisted(() => ({ steps: [] as string[], shortages: 0, room: Infinity }));

vi.mock('node:fs', async (original) => {
  const fs = await original<typeof import('node:fs')>();
  const paths = new Map<number, string>();
  const openSync = (path: string, flags: string) => {
    const descriptor = fs.openSync(path, flags);
    paths.set(descriptor, path);
    return descriptor;
  };
  const appendFileSync = (path: string, bytes: Uint8Array) => {
    fs.appendFileSync(path, bytes.subarray(0, disk.room));
    if (bytes.length > disk.room) throw Object.assign(new Error('full'), { code: 'ENOSPC' });
  };
  return {
    ...fs,
    appendFileSync,
    openSync,
    fsyncSync: (descriptor: number) => disk.steps.push(`sync ${paths.get(descriptor)}`),
  };
});
vi.mock('node:fs/promises', async (original) => {
  const fs = await original<typeof import('node:fs/promises')>();
  return {
    ...fs,
    rename: (from: string, to: string) => fs.rename(from, to).then(() => disk.steps.push('rename')),
    open: (path: string, flags: string) =>
      disk.shortages-- > 0 ? Promise.reject(Object.assign(new Error(), { code: 'EMFILE' })) : fs.open(path, flags),
  };
});

test('a put syncs its folder after the rename, and the parent of each folder that it made', async () => {
  const folder = tempFolder();
  const store = localStore(folder, () => {});
  await store.put('a/b/one', Buffer.from('1'));
  await store.put('a/b/two', Buffer.from('2'));
  const synced = (path: string) => `sync ${join(folder, path)}`;
  expect(disk.steps).toEqual(['rename', synced('a/b'), synced('a'), synced(''), 'rename', synced('a/b')]);
});

test('a put waits while no descriptor is left', async () => {
  const store = localStore(tempFolder(), () => {});
  disk.shortages = 3;
  await store.put('one', Buffer.from('1'));
  expect(String(await store.get('one'))).toBe('1');
});

test('an append that a full disk cuts short leaves none of its bytes', async () => {
  const store = localStore(tempFolder(), () => {});
  await store.append!('warc/one', Buffer.from('whole'));
  disk.room = 2;
  for (const key of ['warc/two', 'warc/three'])
    await expect(store.append!(key, Buffer.from('torn'))).rejects.toThrow('full');
  expect(String(await store.get('warc/one'))).toBe('whole');
  expect([await store.get('warc/two'), await store.get('warc/three')]).toEqual([undefined, undefined]);
});
