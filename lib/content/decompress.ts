import zlib from 'node:zlib';
import { toError } from '../base/errors.ts';
import { RequestError } from '../model/request/errors.ts';
import { type DecodeOptions, unzstd, ZSTD_FLUSH } from './zstd.ts';

type Decoder = (bytes: Buffer, options: DecodeOptions) => Buffer;

/**
 * What is known of compressed bytes. They are a `file`; the `part` of a body that has come so far; or a whole body, which
 * ended where its length or chunks said (`framed`) or with its connection (`unframed`).
 */
type Extent = 'file' | 'part' | 'framed' | 'unframed';

/** The empty block with which deflate ends a flush. */
const FLUSH_MARK = Buffer.from([0, 0, 0xff, 0xff]);
/** Caches and frameworks add their comments after the page. */
const PAGE_END = /<\/html>\s*(?:<!--[^]*-->\s*)?$/i;
/** Real servers apply one, or two by mistake. Each costs as much as the size limit allows. */
const MAX_CODINGS = 4;
/** A stated size is anyone's word, so no more room than this is made for it in advance. */
const [LIKELY_RATIO, MAX_ROOM] = [20, 8 * 1024 * 1024];

export const ACCEPT_ENCODING = 'gzip, deflate, br, zstd';

export function tooLarge(maxBytes: number): RequestError {
  return new RequestError('too large', `The body is larger than DOWNLOAD_MAXSIZE (${maxBytes} bytes).`);
}

function codeOf(error: unknown): string | undefined {
  return (error as { code?: string }).code;
}

/** Where the deflate stream starts in a gzip file: RFC 1952, section 2.3. */
function gzipHeaderLength(bytes: Buffer): number {
  const flags = bytes[3] ?? 0;
  let at = flags & 4 ? 12 + bytes.readUInt16LE(10) : 10;
  for (const text of [8, 16]) if (flags & text) at = bytes.indexOf(0, at) + 1 || bytes.length;
  return flags & 2 ? at + 2 : at;
}

/** Accepts a whole deflate stream whose checksum is missing or wrong, as browsers do, but never one that is cut short. */
function lenient(strict: Decoder, headerLength: (bytes: Buffer) => number): Decoder {
  return (bytes, options) => {
    try {
      return strict(bytes, options);
    } catch (error) {
      if (codeOf(error) === 'ERR_BUFFER_TOO_LARGE') throw error;
      const stream = bytes.subarray(headerLength(bytes));
      const { buffer, engine } = zlib.inflateRawSync(stream, { ...options, info: true }) as unknown as {
        buffer: Buffer;
        engine: zlib.Zlib;
      };
      // What follows the trailer is noise, unless it is a further gzip member.
      if (stream[engine.bytesWritten + 8] === 0x1f) throw error;
      return buffer;
    }
  };
}

const gunzip = lenient(zlib.gunzipSync, gzipHeaderLength);
const inflate = lenient(zlib.inflateSync, () => 2);

/** The decoder, and its flush mode for input that is not all there yet. */
function decoderFor(coding: string, bytes: Buffer): [Decoder, number] | undefined {
  const { Z_SYNC_FLUSH, BROTLI_OPERATION_FLUSH } = zlib.constants;
  const start = bytes.length < 2 ? 0 : bytes.readUInt16BE(0);
  if (coding === 'br') return [zlib.brotliDecompressSync, BROTLI_OPERATION_FLUSH];
  if (coding === 'zstd') return [unzstd, ZSTD_FLUSH];
  // Servers mislabel these, so the bytes decide: "gzip" may be plain, and "deflate" may lack its wrapper.
  if (start === 0x1f8b) return [gunzip, Z_SYNC_FLUSH];
  if ((start & 0x8f00) === 0x0800 && start % 31 === 0) return [inflate, Z_SYNC_FLUSH];
  return coding === 'deflate' ? [zlib.inflateRawSync, Z_SYNC_FLUSH] : undefined;
}

/** The compressions that a Content-Encoding header names, the last applied first. Other words, such as `utf-8`, are noise. */
export function codingsOf(header: string | undefined): string[] {
  return (
    header
      ?.toLowerCase()
      .match(/\b(?:gzip|deflate|br|zstd)\b/g)
      ?.reverse() ?? []
  );
}

/** gzip ends with the size of what it holds. With that much room, the output is not gathered in pieces and copied. */
function gzipRoom(bytes: Buffer): number {
  const stated = bytes.length < 4 ? 0 : bytes.readUInt32LE(bytes.length - 4);
  const isLikely = stated <= Math.min(LIKELY_RATIO * bytes.length, MAX_ROOM);
  return isLikely ? stated + zlib.constants.Z_MIN_CHUNK : zlib.constants.Z_DEFAULT_CHUNK;
}

/** Some servers flush their compressor and never finish it. Its stream is whole if something else says that it is. */
function decodeWhole(
  bytes: Buffer,
  [decode, finishFlush]: [Decoder, number],
  maxBytes: number,
  extent: Extent,
): Buffer {
  try {
    return decode(bytes, { maxOutputLength: maxBytes, ...(decode === gunzip && { chunkSize: gzipRoom(bytes) }) });
  } catch (error) {
    if (codeOf(error) !== 'Z_BUF_ERROR' || extent === 'file') throw error;
    const flushed = decode(bytes, { maxOutputLength: maxBytes, finishFlush });
    if (extent === 'framed' && bytes.subarray(-FLUSH_MARK.length).equals(FLUSH_MARK)) return flushed;
    if (PAGE_END.test(flushed.subarray(-1024).toString('latin1'))) return flushed;
    throw error;
  }
}

/** Undoes the codings, stopping as soon as the output passes `maxBytes`. */
export function decompress(
  body: Buffer,
  codings: readonly string[],
  maxBytes: number,
  extent: Extent = 'file',
): Buffer {
  if (codings.length > MAX_CODINGS)
    throw new RequestError('bad encoding', `The body is compressed ${codings.length} times over.`);
  return codings.reduce((bytes, coding) => {
    const decoder = bytes.length > 0 && decoderFor(coding, bytes);
    if (!decoder) return bytes;
    try {
      if (extent !== 'part') return decodeWhole(bytes, decoder, maxBytes, extent);
      return decoder[0](bytes, { maxOutputLength: maxBytes, finishFlush: decoder[1] });
    } catch (cause) {
      if (codeOf(cause) === 'ERR_BUFFER_TOO_LARGE') throw tooLarge(maxBytes);
      if (extent === 'part') return Buffer.alloc(0);
      const reason = codeOf(cause) === 'Z_BUF_ERROR' ? 'truncated' : 'bad encoding';
      throw new RequestError(reason, `The ${coding} body could not be read: ${toError(cause).message}.`, {
        retryable: true,
        cause,
      });
    }
  }, body);
}
