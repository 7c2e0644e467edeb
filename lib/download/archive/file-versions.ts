import { createHash } from 'node:crypto';
import { type StoredFile, VERSIONS_PREFIX } from '../../model/files/file.ts';
import { hasSize, readChunks, type Store } from '../../ports/store.ts';

// A path has the latest bytes. Those that it had before are kept by their checksum, which rows and records name.

const versionKey = (sha256: string): string => VERSIONS_PREFIX + sha256;

async function checksumAt(store: Store, key: string): Promise<string | undefined> {
  if (!(await store.get(key, { offset: 0, length: 1 }))) return undefined;
  const hash = createHash('sha256');
  for await (const chunk of readChunks(store, key)) hash.update(chunk);
  return hash.digest('hex');
}

/** Comes before a path gets the bytes with this checksum, so that a crash in between loses neither version. */
export async function keepVersion(store: Store, path: string, sha256: string): Promise<void> {
  const old = await checksumAt(store, path);
  if (old !== undefined && old !== sha256) await store.put(versionKey(old), readChunks(store, path));
}

/** Where the very bytes that a row or a record names are now; undefined if they have been deleted. */
export async function findVersion(
  store: Store,
  { path, bytes, sha256 }: Pick<StoredFile, 'path' | 'bytes' | 'sha256'>,
): Promise<string | undefined> {
  // A record may come from anyone's WARC file.
  if (!/^[\da-f]{64}$/.test(sha256)) return undefined;
  if (await hasSize(store, versionKey(sha256), bytes)) return versionKey(sha256);
  return (await hasSize(store, path, bytes)) && (await checksumAt(store, path)) === sha256 ? path : undefined;
}
