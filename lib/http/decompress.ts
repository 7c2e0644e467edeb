import zlib from 'node:zlib';
import { toError } from '../base/errors.ts';
import { RequestError } from '../spider/failure.ts';

type Decoder = (bytes: Buffer, options: { maxOutputLength?: number; finishFlush?: number }) => Buffer;

/** From Node 22.15. */
const zstdFrame = (zlib as { zstdDecompressSync?: Decoder }).zstdDecompressSync;
const ZSTD_FLUSH = 1;
/** Each frame takes a decoder of its own, and an empty one is only nine bytes. */
const MAX_ZSTD_FRAMES = 1000;
/** Real servers apply one, or two by mistake. Each costs as much as the size limit allows. */
const MAX_CODINGS = 4;

export const ACCEPT_ENCODING = zstdFrame ? 'gzip, deflate, br, zstd' : 'gzip, deflate, br';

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

/** Where the zstd frame at `at` ends (RFC 8878, section 3.1), which is past the last byte if it is cut short. */
function zstdFrameEnd(bytes: Buffer, at: number): number {
  if (at + 8 > bytes.length) return Infinity;
  const isSkippable = bytes.readUInt32LE(at) >>> 4 === 0x184d2a5;
  if (isSkippable) return at + 8 + bytes.readUInt32LE(at + 4);
  const flags = bytes[at + 4]!;
  const hasWindow = flags & 32 ? 0 : 1;
  at += 5 + hasWindow + [0, 1, 2, 4][flags & 3]! + [1 - hasWindow, 2, 4, 8][flags >> 6]!;
  while (at + 3 <= bytes.length) {
    const block = bytes.readUIntLE(at, 3);
    const isOneByteRepeated = (block & 6) === 2;
    at += 3 + (isOneByteRepeated ? 1 : block >> 3);
    if (block & 1) return at + (flags & 4);
  }
  return Infinity;
}

/** Node's decoder stops after one frame, and takes one that is cut short for whole. */
const unzstd: Decoder = (bytes, { maxOutputLength = Infinity, finishFlush }) => {
  const parts: Buffer[] = [];
  for (let at = 0, size = 0; at < bytes.length;) {
    const end = zstdFrameEnd(bytes, at);
    const part = zstdFrame!(bytes.subarray(at, end), {
      maxOutputLength: Math.max(1, maxOutputLength - size),
      finishFlush,
    });
    if (end > bytes.length) throw Object.assign(new Error('unexpected end of file'), { code: 'Z_BUF_ERROR' });
    if (parts.push(part) > MAX_ZSTD_FRAMES) throw new Error(`it has over ${MAX_ZSTD_FRAMES} frames`);
    size += part.length;
    at = end;
  }
  return Buffer.concat(parts);
};

/** The decoder, and its flush mode for input that is not all there yet. */
function decoderFor(coding: string, bytes: Buffer): [Decoder, number] | undefined {
  const { Z_SYNC_FLUSH, BROTLI_OPERATION_FLUSH } = zlib.constants;
  const start = bytes.length < 2 ? 0 : bytes.readUInt16BE(0);
  if (coding === 'br') return [zlib.brotliDecompressSync, BROTLI_OPERATION_FLUSH];
  if (coding === 'zstd') {
    if (zstdFrame) return [unzstd, ZSTD_FLUSH];
    throw new RequestError('bad encoding', 'The body is compressed with zstd, which needs Node 22.15 or later.');
  }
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

/** Undoes the codings, stopping as soon as the output passes `maxBytes`. With `isPart`, more bytes are still to come. */
export function decompress(body: Buffer, codings: readonly string[], maxBytes: number, isPart = false): Buffer {
  if (codings.length > MAX_CODINGS)
    throw new RequestError('bad encoding', `The body is compressed ${codings.length} times over.`);
  return codings.reduce((bytes, coding) => {
    const [decode, flush] = (bytes.length > 0 && decoderFor(coding, bytes)) || [];
    try {
      return decode?.(bytes, { maxOutputLength: maxBytes, finishFlush: isPart ? flush : undefined }) ?? bytes;
    } catch (cause) {
      if (codeOf(cause) === 'ERR_BUFFER_TOO_LARGE') throw tooLarge(maxBytes);
      if (isPart) return Buffer.alloc(0);
      const reason = codeOf(cause) === 'Z_BUF_ERROR' ? 'truncated' : 'bad encoding';
      throw new RequestError(reason, `The ${coding} body could not be read: ${toError(cause).message}.`, {
        retryable: true,
        cause,
      });
    }
  }, body);
}
