import { createHash } from 'node:crypto';
import { toError } from '../../base/errors.ts';
import type { FileRules, StoredFile } from '../../model/files/file.ts';
import { RequestError, throughPort } from '../../model/request/errors.ts';
import type { Store } from '../../ports/store.ts';
import type { UnsavedFile } from '../../spider/response/files.ts';
import { checkFile, fileTooLarge, HEAD_BYTES, inspect, type Traits } from './inspect.ts';

/** A file system cannot hold both `a` and `a/b`, and Windows takes fewer names still. */
const PATH_FAULTS = ['EISDIR', 'ENOTDIR', 'EEXIST', 'ENOTEMPTY', 'ENAMETOOLONG', 'EINVAL'];

function put(store: Store, path: string, content: Parameters<Store['put']>[1], type?: string): Promise<void> {
  return throughPort(store.put(path, content, type)).catch((error: Error) => {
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
  beforeReplacing: () => Promise<void>,
): Promise<Traits & Pick<StoredFile, 'sha256' | 'bytes'>> {
  const hash = createHash('sha256');
  let bytes = 0;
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
      await beforeReplacing();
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
    await put(store, path, bytes < HEAD_BYTES ? start : all(), traits!.contentType);
  } catch (error) {
    // The download's own failure is no fault of the store's.
    throw failure ?? error;
  } finally {
    await source.return(undefined);
  }
  return { ...traits!, sha256: hash.digest('hex'), bytes };
}

/** Stores bytes that are in hand, and gives their rows for the table `files`. */
export async function saveFiles(store: Store, unsaved: readonly UnsavedFile[]): Promise<StoredFile[]> {
  const files = new Map<string, StoredFile>();
  for (const { file, content } of unsaved) {
    const head = Buffer.from(content.buffer, content.byteOffset, Math.min(content.length, HEAD_BYTES));
    const { contentType, width, height } = inspect(head, '', {});
    files.set(file.path, { ...file, contentType: file.contentType ?? contentType, width, height });
    await put(store, file.path, content, file.contentType ?? contentType);
  }
  return [...files.values()];
}
