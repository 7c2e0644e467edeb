import { gunzipSync } from 'node:zlib';
import { UsageError } from '../base/errors.ts';
import type { Body, ByteRange } from '../model/messages.ts';

export interface OutsideFile {
  readonly version: string;
  readonly chunks: AsyncIterable<Uint8Array>;
}

export function objectOf(url: string): { Bucket: string; Key: string } {
  const [, Bucket, Key] = /^s3:\/\/([a-z\d][a-z\d.-]+)\/(.*[^/])$/is.exec(url) ?? [];
  if (Key) return { Bucket: Bucket!, Key };
  throw new UsageError(`${url} names no local file and no object in S3. Name an object as s3://bucket/path/name.`);
}

/** Files under keys such as `results/books/…`. A put is whole or absent, and durable once it returns. */
export interface Store {
  /** Chunks are stored as they come, in bounded memory. If their source throws, the key keeps what it had. */
  put(key: string, content: Uint8Array | AsyncIterable<Uint8Array>, contentType?: string): Promise<void>;
  /** A range that passes the file's end gives what there is of it. */
  get(key: string, range?: ByteRange): Promise<Uint8Array | undefined>;
  /** The keys that start with `prefix`, in order. */
  list(prefix: string): AsyncIterable<string>;
  delete(keys: readonly string[]): Promise<void>;
  /** For a store in S3: any object, by its `s3://` URL. Throws a `UsageError` if it is not to be had in that version. */
  openOutside?(url: string, version?: string): Promise<OutsideFile>;
  /**
   * For a store in which a file can grow. It may add the bytes to one that it began earlier in the folder of `key`, and
   * says where they went. They are durable before anything that is written to another port after them.
   */
  append?(key: string, bytes: Uint8Array): Promise<{ key: string; offset: number }>;
}

const CHUNK_BYTES = 8 * 1024 * 1024;

async function demand(store: Store, key: string, range?: ByteRange): Promise<Uint8Array> {
  const bytes = await store.get(key, range);
  if (!bytes) throw new Error(`${key} is missing from the store.`);
  return bytes;
}

export async function readBody(store: Store, body: Body): Promise<Uint8Array> {
  if (body instanceof Uint8Array) return body;
  const bytes = await demand(store, body.key, body.range);
  const { unzipped } = body;
  return unzipped ? gunzipSync(bytes).subarray(unzipped.offset, unzipped.offset + unzipped.length) : bytes;
}

/** A file of any size, a part at a time. */
export async function* readChunks(store: Store, key: string): AsyncGenerator<Uint8Array> {
  for (let offset = 0; ; offset += CHUNK_BYTES) {
    const chunk = await demand(store, key, { offset, length: CHUNK_BYTES });
    yield chunk;
    if (chunk.length < CHUNK_BYTES) return;
  }
}

/** Whether a file is there, with exactly this size. */
export async function hasSize(store: Store, key: string, bytes: number): Promise<boolean> {
  return (await store.get(key, { offset: Math.max(0, bytes - 1), length: 2 }))?.length === Math.min(bytes, 1);
}

/** Adds bytes to a folder's growing file where the store has one, or else stores them under `key`. Says where they are. */
export async function appendOrPut(
  store: Store,
  key: string,
  bytes: Uint8Array,
): Promise<{ key: string; offset: number }> {
  return store.append?.(key, bytes) ?? store.put(key, bytes).then(() => ({ key, offset: 0 }));
}
