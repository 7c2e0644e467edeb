import { pipeline } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { createGunzip, gunzip, gunzipSync } from 'node:zlib';
import { slices } from '../../base/collections.ts';
import { allFinished } from '../../base/concurrency.ts';
import { UsageError } from '../../base/errors.ts';
import { linesIn } from '../../base/line-bytes.ts';
import type { Store } from '../../ports/store.ts';
import { fromRaw, toRaw } from './json-line.ts';
import { digestOf, parseName } from './names.ts';
import { asDamage, DamagedFiles, type Reading } from './reading.ts';

/** Hides S3's latency. Only the first part of each is read ahead. */
const FILES_AHEAD = 16;
const PART_BYTES = 2 ** 21;
/** A page of lines is about this large, or one line. */
const PAGE_BYTES = 2 ** 21;

export interface StoredFile {
  readonly key: string;
  /** Read it once. A `DamagedFiles` may come after some lines, as gzip's checksum is at the end. */
  lines(encoding?: 'utf8' | 'latin1'): AsyncIterable<string[]>;
  /** Reads it to the end, for its checksum alone. */
  verify(): Promise<void>;
}

async function readPart(store: Store, key: string, offset: number): Promise<Uint8Array> {
  // A byte more than a part, so that no read starts past the end.
  const bytes = await store.get(key, { offset, length: PART_BYTES + 1 });
  if (!bytes) throw new UsageError(`${key} was removed while it was being read. Try again.`);
  return bytes;
}

async function* partsOf(store: Store, key: string, first: Uint8Array): AsyncGenerator<Uint8Array> {
  for (let [part, offset] = [first, 0]; ; part = await readPart(store, key, (offset += PART_BYTES))) {
    yield part.subarray(0, PART_BYTES);
    if (part.length <= PART_BYTES) return;
  }
}

/** gzip ends with the size of what it holds, unless it is damaged. */
const sizeOf = (zipped: Uint8Array): number =>
  zipped.length < 4 ? 0 : Buffer.from(zipped.subarray(-4)).readUInt32LE();

/** `mayOffload` uses another thread, which is worth its cost only for a large file and a caller that reads ahead. */
export function unzip(bytes: Uint8Array, mayOffload = false): Buffer | Promise<Buffer> {
  const chunkSize = Math.min(sizeOf(bytes), 4 * PAGE_BYTES) + 64;
  return (mayOffload && chunkSize > PAGE_BYTES / 4 ? promisify(gunzip) : gunzipSync)(bytes, { chunkSize });
}

async function* unzipped(store: Store, key: string, first: Uint8Array): AsyncGenerator<Buffer> {
  try {
    // A stream is slow to set up for a small file.
    if (first.length <= PART_BYTES && sizeOf(first) < 4 * PAGE_BYTES) yield unzip(first);
    else yield* pipeline(partsOf(store, key, first), createGunzip({ chunkSize: 2 ** 18 }), () => {});
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    throw code?.startsWith('Z_') ? new DamagedFiles([{ key, why: message }]) : error;
  }
}

async function* pagesOf(chunks: AsyncIterable<Buffer>, encoding?: BufferEncoding): AsyncGenerator<string[]> {
  let [held, bytes]: [Buffer[], number] = [[], 0];
  const linesOf = (parts: Buffer[]): string[] => {
    const lines = linesIn(parts.length > 1 ? Buffer.concat(parts) : parts[0]!);
    return encoding === 'latin1' ? lines : lines.map(fromRaw);
  };
  for await (const chunk of chunks) {
    const end = (bytes += chunk.length) < PAGE_BYTES ? 0 : chunk.lastIndexOf('\n') + 1;
    if (end > 0) {
      yield linesOf([...held, chunk.subarray(0, end)]);
      [held, bytes] = [[], chunk.length - end];
    }
    held.push(chunk.subarray(end));
  }
  if (bytes > 0) yield linesOf(held);
}

function open(store: Store, key: string, first: Uint8Array): StoredFile {
  const digest = parseName(key)?.digest;
  if (digest === undefined) {
    return {
      key,
      lines: (encoding) => pagesOf(unzipped(store, key, first), encoding),
      async verify() {
        for await (const _ of unzipped(store, key, first));
      },
    };
  }
  const whole = async (): Promise<Uint8Array> => {
    const bytes = await buffer(partsOf(store, key, first));
    if (digestOf(bytes) !== digest) throw new DamagedFiles([{ key, why: 'its content does not match its name' }]);
    return bytes;
  };
  return {
    key,
    async *lines(encoding) {
      for await (const lines of (await import('./parquet-lines.ts')).parquetLines(await whole()))
        yield encoding === 'latin1' ? lines.map(toRaw) : lines;
    },
    verify: () => whole().then(() => {}),
  };
}

/** Each of these files, gzipped or Parquet, in bounded memory. */
export async function* openFiles(store: Store, keys: readonly string[]): AsyncGenerator<StoredFile> {
  for (const slice of slices(keys, FILES_AHEAD))
    yield* await allFinished(slice.map(async (key) => open(store, key, await readPart(store, key, 0))));
}

/** Reads each file with `read`, and gives the keys of those that are sound. All that are not are named together. */
export async function soundFiles(
  { store, onDamage }: Reading,
  keys: readonly string[],
  read = (file: StoredFile): Promise<void> => file.verify(),
): Promise<string[]> {
  const sound: string[] = [];
  const damaged: DamagedFiles['files'][number][] = [];
  for await (const file of openFiles(store, keys)) {
    const damage = await read(file).catch(asDamage);
    if (damage) damaged.push(...damage.files);
    else sound.push(file.key);
  }
  if (damaged.length > 0 && !onDamage) throw new DamagedFiles(damaged);
  if (damaged.length > 0) onDamage!(new DamagedFiles(damaged));
  return sound;
}
