import { randomUUID } from 'node:crypto';
import {
  appendFileSync,
  closeSync,
  existsSync,
  fdatasyncSync,
  fstatSync,
  mkdirSync,
  openSync,
  readSync,
  rmSync,
  truncateSync,
} from 'node:fs';
import { mkdir, open, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { dirname, join, relative, sep } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isRunning, replaceFile, syncFolder } from '../../base/durable.ts';
import { isShortage } from '../../download/http/dial/descriptors.ts';
import type { ByteRange } from '../../model/messages.ts';
import type { Store } from '../../ports/store.ts';
import { PRIVATE_PREFIXES } from './state-file.ts';

/** The size that the WARC standard suggests for a file. */
const MAX_GROWN_BYTES = 1_000_000_000;

const SHORTAGE = { pauseMs: 50, tries: 1200 };

/** Waits out a lack of descriptors, as sockets and the user's own files are closed in time. */
async function patiently<T>(act: () => T | Promise<T>): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await act();
    } catch (error) {
      if (!isShortage(error) || tries === SHORTAGE.tries) throw error;
      await sleep(SHORTAGE.pauseMs);
    }
  }
}

function withFile<T>(path: string, flags: string, act: (descriptor: number) => T): T {
  const descriptor = openSync(path, flags);
  try {
    return act(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

function readRange(path: string, { offset, length }: ByteRange): Buffer {
  return withFile(path, 'r', (descriptor) => {
    const bytes = Buffer.allocUnsafe(Math.max(0, Math.min(length, fstatSync(descriptor).size - offset)));
    return bytes.subarray(0, readSync(descriptor, bytes, 0, bytes.length, offset));
  });
}

/**
 * Files under `folder`. `beforePut` commits the ledger, so that no file outlives the row that it was written for.
 * The ledger in turn calls `sync` before it commits, so that no row outlives the appended bytes that it names.
 */
export function localStore(folder: string, beforePut: () => void, noSync = false): Store & { sync(this: void): void } {
  const partials = join(folder, 'partial');
  /** By folder, the file that appends go to. */
  const growing = new Map<string, { key: string; offset: number }>();
  const unsynced = new Set<string>();
  let isTidy = false;

  /** Removes what killed processes were writing. A partial file's name begins with its process's id. */
  async function tidy(): Promise<void> {
    isTidy = true;
    for (const name of await patiently(() => readdir(partials))) {
      if (!isRunning(Number(name.split('.', 1)[0]))) await rm(join(partials, name), { force: true });
    }
  }

  return {
    sync() {
      for (const path of unsynced) withFile(path, 'a', fdatasyncSync);
      unsynced.clear();
    },

    async put(key, content) {
      beforePut();
      const path = join(folder, key);
      const partial = join(partials, `${process.pid}.${randomUUID()}`);
      await mkdir(partials, { recursive: true });
      if (!isTidy) await tidy();
      try {
        const file = await patiently(() =>
          open(partial, 'w', PRIVATE_PREFIXES.some((prefix) => key.startsWith(prefix)) ? 0o600 : 0o666),
        );
        await writeFile(file, content)
          .then(() => (noSync ? undefined : file.sync()))
          .finally(() => file.close());
        const made = await mkdir(dirname(path), { recursive: true });
        await replaceFile(partial, path);
        if (!noSync) await patiently(() => syncFolder(dirname(path), made));
      } catch (error) {
        await rm(partial, { force: true });
        throw error;
      }
    },

    async append(key, bytes) {
      const parent = dirname(key);
      const place = growing.get(parent) ?? { key, offset: 0 };
      const path = join(folder, place.key);
      // Nothing is added after a write that failed, in case its bytes cannot be taken back either.
      growing.delete(parent);
      const made = place.offset === 0 ? mkdirSync(dirname(path), { recursive: true }) : undefined;
      try {
        appendFileSync(path, bytes);
      } catch (error) {
        // A full disk takes a part of them, which no reader of the file could get past.
        if (place.offset === 0) rmSync(path, { force: true });
        else truncateSync(path, place.offset);
        throw error;
      }
      if (place.offset === 0 && !noSync) syncFolder(dirname(path), made);
      unsynced.add(path);
      const offset = place.offset + bytes.length;
      if (offset < MAX_GROWN_BYTES) growing.set(parent, { key: place.key, offset });
      return place;
    },

    async get(key, range) {
      const path = join(folder, key);
      if (!existsSync(path)) return undefined;
      return patiently(() => (range ? readRange(path, range) : readFile(path)));
    },

    async *list(prefix) {
      const parent = join(folder, prefix.slice(0, prefix.lastIndexOf('/') + 1));
      if (!existsSync(parent)) return;
      const files = (await patiently(() => readdir(parent, { recursive: true, withFileTypes: true }))).filter((entry) =>
        entry.isFile(),
      );
      const keys = files.map((file) => relative(folder, join(file.parentPath, file.name)).replaceAll(sep, '/'));
      yield* keys.filter((key) => key.startsWith(prefix)).sort();
    },

    async delete(keys) {
      for (const key of keys) await rm(join(folder, key), { force: true });
    },
  };
}
