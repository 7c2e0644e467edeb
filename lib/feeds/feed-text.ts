import { constants, isUtf8 } from 'node:buffer';
import { decompress } from '../http/decompress.ts';
import type { ResolvedSettings } from '../settings/settings.ts';
import { RequestError } from '../spider/failure.ts';
import type { Routes } from '../spider/request.ts';
import type { Response } from '../spider/response.ts';

const isGzip = (bytes: Uint8Array): boolean => bytes[0] === 0x1f && bytes[1] === 0x8b;

/** The response with a `.gz` file's content as its body. The bytes decide, as names and media types are often wrong. */
export function gunzipped<R extends Routes>(response: Response<R>, settings: ResolvedSettings): Response<R> {
  if (!isGzip(response.body)) return response;
  const { downloadMaxsize = settings.downloadMaxsize } = response.request;
  const unzip = (bytes: Uint8Array): Buffer =>
    decompress(Buffer.from(bytes), ['gzip'], downloadMaxsize || constants.MAX_LENGTH);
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

/** A feed's text. Unless the spider named its encoding, a wrong one is refused, as it would spoil names in silence. */
export function feedText(
  { text, encoding, body }: Pick<Response, 'text' | 'encoding' | 'body'>,
  isStrict: boolean,
): string {
  if (text.startsWith('PK\x03\x04')) throw new RequestError('not a feed', 'It is a zip file or an Excel workbook.');
  if (isStrict && encoding === 'utf-8' && (!isUtf8(body) || body.subarray(0, 4).includes(0))) {
    throw new RequestError('bad encoding', 'It is not in UTF-8. Give the feed its "encoding", such as windows-1252.');
  }
  return text;
}

/** A login or error page, sent with status 200 in a feed's place, must not pass as a feed with nothing in it. */
export function refuseHtml(text: string, expected: string): void {
  if (/^\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype\s+html|html|head|body)[\s>]/i.test(text.slice(0, 1000))) {
    throw new RequestError('not a feed', `The server sent an HTML page, not ${expected}.`);
  }
}
