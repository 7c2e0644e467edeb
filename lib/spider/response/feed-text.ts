import { constants, isUtf8 } from 'node:buffer';
import { normalizeEncoding } from '@exodus/bytes/encoding.js';
import { decompress } from '../../content/decompress.ts';
import { decodedPieces } from '../../content/feeds/pieces.ts';
import { RequestError } from '../../model/request/errors.ts';
import type { Routes } from '../../model/request/request.ts';
import type { ResolvedSettings } from '../../model/settings/settings.ts';
import { guessEncoding } from '../../model/web/guess-encoding.ts';
import { mediaTypeOf } from '../../model/web/media-type.ts';
import { encodingOf } from '../../model/web/text.ts';
import type { Response } from './response.ts';

const isGzip = (bytes: Uint8Array): boolean => bytes[0] === 0x1f && bytes[1] === 0x8b;

/** The response with a `.gz` file's content as its body. The bytes decide, as names and media types are often wrong. */
export function gunzipped<R extends Routes>(response: Response<R>, settings: ResolvedSettings): Response<R> {
  if (!isGzip(response.body)) return response;
  const { downloadMaxsize = settings.downloadMaxsize } = response.request;
  const unzip = (bytes: Uint8Array): Buffer =>
    decompress(
      Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length),
      ['gzip'],
      downloadMaxsize || constants.MAX_LENGTH,
    );
  const once = unzip(response.body);
  // A server may zip a `.gz` file again and not say so.
  const body = isGzip(once) ? unzip(once) : once;
  // The media type was the archive's.
  const { 'content-type': _, ...headers } = response.headers;
  return response.replace({ headers, body });
}

/** The response as if its server had named this encoding. */
export function inEncoding<R extends Routes>(response: Response<R>, encoding: string | undefined): Response<R> {
  if (encoding === undefined) return response;
  const [type] = (response.headers['content-type'] ?? 'text/plain').split(';');
  return response.replace({ headers: { ...response.headers, 'content-type': `${type}; charset=${encoding}` } });
}

/** Templates declare UTF-8 whatever their database holds, so bytes that belie that get a guess as undeclared ones do. */
export function feedEncoding(body: Uint8Array, contentType: string | undefined): string {
  const encoding = encodingOf(body, contentType);
  return encoding === 'utf-8' && !isUtf8(body) ? guessEncoding(body) : encoding;
}

/** A feed's text, in pieces. Unless the spider named the encoding, `warn` is told of a guess, which could spoil names. */
export function feedText(
  { body, headers }: Pick<Response, 'body' | 'headers'>,
  isNamed: boolean,
  warn: (message: string) => void,
): Iterable<string> {
  const start = Buffer.from(body.subarray(0, 1024)).toString('latin1');
  if (start.startsWith('PK\x03\x04')) throw new RequestError('not a feed', 'It is a zip file or an Excel workbook.');
  const type = headers['content-type'];
  const encoding = isNamed ? encodingOf(body, type) : feedEncoding(body, type);
  if (isNamed || encoding.startsWith('utf-16')) return decodedPieces(body, encoding);
  if (start.slice(0, 4).includes('\0'))
    throw new RequestError('bad encoding', 'It is not in UTF-8. Give the feed its "encoding", such as utf-16le.');
  const declared = mediaTypeOf(type).charset ?? /encoding\s*=\s*["']([^"']+)/.exec(start)?.[1] ?? 'utf-8';
  if (normalizeEncoding(declared) === 'utf-8' && !isUtf8(body))
    warn(`is not valid UTF-8, and was read as ${encoding}. If that is wrong, give the feed its "encoding".`);
  return decodedPieces(body, encoding);
}
