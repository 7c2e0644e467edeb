import { createHash } from 'node:crypto';
import { toError } from '../../base/errors.ts';
import type { Crawl } from '../../model/crawl.ts';
import type { FileRules, StoredFile } from '../../model/files/file.ts';
import { isDefaultPath } from '../../model/files/paths.ts';
import { RequestError, throughPort } from '../../model/request/errors.ts';
import type { Ledger } from '../../ports/ledger.ts';
import type { Store } from '../../ports/store.ts';
import type { UnsavedFile } from '../../spider/response/files.ts';
import { claimKey } from '../../state/shared-values.ts';
import type { BatchContext } from '../../worker/context.ts';
import { copiesOf } from './copies.ts';
import { checkFile, fileTooLarge, HEAD_BYTES, inspect, type Traits } from './inspect.ts';
import { keepVersion } from '../archive/file-versions.ts';

/** A file system cannot hold both `a` and `a/b`, and Windows takes fewer names still. */
const PATH_FAULTS = ['EISDIR', 'ENOTDIR', 'EEXIST', 'ENOTEMPTY', 'ENAMETOOLONG', 'EINVAL'];

export function writing(path: string, write: Promise<void>): Promise<void> {
  return throughPort(write).catch((error: Error) => {
    const { code = '' } = error.cause as { code?: string };
    if (!PATH_FAULTS.includes(code)) throw error;
    throw new RequestError('bad path', `No file can be stored as ${path} (${code}). Is a folder named as a file is?`);
  });
}

/** A body that is arriving. */
export interface Incoming {
  readonly url: string;
  readonly headers: Readonly<Record<string, string>>;
  readonly chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
}

/** Stores a download as it comes, unless the rules refuse it. It is judged by its start before any of it is written. */
export async function saveDownload(
  store: Store,
  path: string,
  { url, headers, chunks }: Incoming,
  rules: FileRules,
  beforeReplacing: (sha256: string) => Promise<void>,
): Promise<Traits & Pick<StoredFile, 'sha256' | 'bytes'>> {
  const hash = createHash('sha256');
  let [bytes, sha256] = [0, ''];
  let failure: Error | undefined;
  let traits: Traits | undefined;

  /** Its first chunk is the file's head, or all of a file that is shorter. */
  async function* checked(): AsyncGenerator<Uint8Array> {
    const first: Uint8Array[] = [];
    const head = (): Buffer => {
      const joined =
        first.length === 1 ? Buffer.from(first[0]!.buffer, first[0]!.byteOffset, bytes) : Buffer.concat(first);
      checkFile((traits = inspect(joined.subarray(0, HEAD_BYTES), url, headers)), rules);
      first.length = 0;
      return joined;
    };
    try {
      for await (const chunk of chunks) {
        bytes += chunk.length;
        if (rules.maxBytes && bytes > rules.maxBytes) throw fileTooLarge(rules.maxBytes);
        hash.update(chunk);
        if (traits) yield chunk;
        else if (first.push(chunk) && bytes >= HEAD_BYTES) yield head();
      }
      const whole = traits ? undefined : head();
      checkFile({ ...traits!, bytes }, rules);
      await beforeReplacing((sha256 = hash.digest('hex')));
      if (whole) yield whole;
    } catch (error) {
      throw (failure = toError(error));
    }
  }

  const source = checked();
  const start = (await source.next()).value as Uint8Array;
  async function* all(): AsyncGenerator<Uint8Array> {
    yield start;
    yield* source;
  }
  try {
    await writing(path, store.put(path, bytes < HEAD_BYTES ? start : all(), traits!.contentType));
  } catch (error) {
    // The download's own failure is no fault of the store's.
    throw failure ?? error;
  } finally {
    await source.return(undefined);
  }
  return { ...traits!, sha256, bytes };
}

/**
 * Whether a path that the spider chose may get these bytes from `writer`. In one crawl and its retries it is the first
 * writer's, who may come again after a crash. Another may share it only with the same bytes.
 */
export async function claimPath(
  ledger: Ledger,
  crawl: Crawl,
  path: string,
  writer: string,
  sha256: string,
): Promise<boolean> {
  const owner = await throughPort(claimKey(ledger, crawl, `\0path ${path}`, `${writer} ${sha256}`));
  return owner.startsWith(`${writer} `) || owner.endsWith(` ${sha256}`);
}

export const takenMessage = (path: string): string =>
  `This crawl has stored other bytes as ${path}. Give each file a path of its own.`;

/** Stores a job's bytes that are in hand, and gives their rows for the table `files`. None is stored if a path is taken. */
export async function saveFiles(
  batch: BatchContext,
  job: string,
  unsaved: readonly UnsavedFile[],
): Promise<StoredFile[]> {
  const { store, ledger } = batch.ports;
  const byPath = new Map<string, UnsavedFile>();
  for (const one of unsaved) {
    const { path, sha256 } = one.file;
    const isFree = byPath.has(path)
      ? byPath.get(path)!.file.sha256 === sha256
      : isDefaultPath(path, sha256) || (await claimPath(ledger, batch.crawl, path, job, sha256));
    if (!isFree) throw new RequestError('path taken', takenMessage(path));
    byPath.set(path, one);
  }
  const files: StoredFile[] = [];
  for (const { file, content } of byPath.values()) {
    const { path, sha256 } = file;
    const head = Buffer.from(content.buffer, content.byteOffset, Math.min(content.length, HEAD_BYTES));
    const { contentType, width, height } = inspect(head, '', {});
    files.push({ ...file, contentType: file.contentType ?? contentType, width, height });
    if (!isDefaultPath(path, sha256)) {
      await writing(path, keepVersion(store, path, sha256));
      // Or a later download would take these bytes for its own.
      await batch.once(copiesOf)(path, async (held) => (held.copy?.file.sha256 === sha256 ? undefined : held.forget()));
    }
    await writing(path, store.put(path, content, file.contentType ?? contentType));
  }
  return files;
}
