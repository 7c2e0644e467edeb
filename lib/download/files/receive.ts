import { once } from 'node:events';
import { PassThrough, type Transform } from 'node:stream';
import { createBrotliDecompress, createGunzip } from 'node:zlib';
import { toError } from '../../base/errors.ts';
import { codingsOf } from '../../content/decompress.ts';
import type { StoredFile } from '../../model/files/file.ts';
import { nameInUrl } from '../../model/files/paths.ts';
import { RequestError } from '../../model/request/errors.ts';
import type { Attempt } from '../middleware/attempt.ts';
import type { Answer, OnHead } from '../transport/transport.ts';

/** What turns a body as it was sent into the file. For an odd coding there is none, and the client collects the body. */
function decoderFor(url: string, header: string | undefined): ((first: Buffer) => Transform) | undefined {
  const codings = codingsOf(header).join();
  // As in a browser, a .gz file stays one when its server calls that a coding.
  if (!codings || (codings === 'gzip' && /\.t?gz$/i.test(nameInUrl(url)))) return () => new PassThrough();
  if (codings === 'gzip') return (first) => (first[0] === 0x1f ? createGunzip() : new PassThrough());
  return codings === 'br' ? () => createBrotliDecompress() : undefined;
}

async function* chunksOf(decoder: Transform): AsyncGenerator<Uint8Array> {
  try {
    yield* decoder;
  } catch (cause) {
    if (!('errno' in toError(cause))) throw cause;
    const message = `The compressed body could not be read: ${toError(cause).message}.`;
    throw new RequestError('bad encoding', message, { retryable: true, cause });
  }
}

/** Makes an exchange whose body, if `receive` wants it, goes there as it comes and no faster than it is taken. */
export async function receiveFile(
  url: string,
  receive: NonNullable<Attempt['receive']>,
  exchange: (onHead: OnHead) => Promise<Answer>,
): Promise<Answer & { file?: StoredFile }> {
  let stream: { decoder: Transform; stored: Promise<StoredFile>; stopped: AbortSignal } | undefined;
  const onHead: OnHead = (status, headers) => {
    const decode = decoderFor(url, headers['content-encoding']);
    const store = receive(url, status, headers);
    if (!store || !decode) return undefined;
    const open = (first: Buffer): NonNullable<typeof stream> => {
      const decoder = decode(first).on('error', () => {});
      const stopping = new AbortController();
      const stored = store(chunksOf(decoder));
      stored.catch(() => stopping.abort());
      return { decoder, stored, stopped: stopping.signal };
    };
    return (chunk) => {
      const { decoder, stored, stopped } = (stream ??= open(chunk));
      if (!stopped.aborted && decoder.write(chunk)) return undefined;
      // Whatever stops the decoder, the store's account of it is the one to give.
      return once(decoder, 'drain', { signal: stopped }).then(
        () => {},
        () => stored.then(() => {}),
      );
    };
  };
  let answer: Answer;
  try {
    answer = await exchange(onHead);
  } catch (error) {
    // The store has to have given its upload up before the worker may be frozen.
    stream?.decoder.destroy(toError(error));
    await stream?.stored.catch(() => {});
    throw error;
  }
  stream?.decoder.end();
  return { ...answer, file: await stream?.stored };
}
