import zlib from 'node:zlib';
import { Decompress } from 'fzstd';

export interface DecodeOptions {
  readonly maxOutputLength?: number;
  /** Set if the input may stop short. */
  readonly finishFlush?: number;
}

export const ZSTD_FLUSH = 1;
/** Each frame takes a decoder of its own, and an empty one is only nine bytes. */
const MAX_FRAMES = 1000;
/** What HTTP allows (RFC 9659), and so browsers. The decoder for old Node moves the whole window for each block. */
const MAX_WINDOW = 8 * 1024 * 1024;
const MAX_WINDOW_MOVES = 16 * 1024 ** 3;
const LAST_EMPTY_BLOCK = Buffer.from([1, 0, 0, 0, 0, 0, 0]);

function failure(message: string, code?: string): Error {
  return Object.assign(new Error(message), { code });
}

function windowOf(frame: Buffer): number {
  const flags = frame[4]!;
  if (!(flags & 32)) return 2 ** (10 + (frame[5]! >> 3)) * (1 + (frame[5]! & 7) / 8);
  // A frame of one segment has a window of its content's size.
  return frame.readUIntLE(5 + [0, 1, 2, 4][flags & 3]!, [1, 2, 4, 6][flags >> 6]!);
}

/** Node has a decoder from 22.15. */
const nativeFrame = (zlib as { zstdDecompressSync?: (frame: Buffer, options: DecodeOptions) => Buffer })
  .zstdDecompressSync;

function portableFrame(frame: Buffer, { maxOutputLength = Infinity }: DecodeOptions): Buffer {
  const window = windowOf(frame);
  if (window > Math.max(MAX_WINDOW, Math.min(maxOutputLength, 16 * MAX_WINDOW)))
    throw failure('its window is too large', frame[4]! & 32 ? 'ERR_BUFFER_TOO_LARGE' : undefined);
  const blocks: Uint8Array[] = [];
  let size = 0;
  new Decompress((block) => {
    if ((size += block.length) > maxOutputLength) throw failure('it is too large', 'ERR_BUFFER_TOO_LARGE');
    if (blocks.push(block) * window > MAX_WINDOW_MOVES) throw failure('it has too many blocks');
  }).push(frame, true);
  return Buffer.concat(blocks);
}

/** Where the last whole block of the frame at `at` ends (RFC 8878, section 3.1), and whether the frame ends there. */
function frameEnd(bytes: Buffer, at: number): { end: number; isWhole: boolean } {
  const flags = bytes[at + 4]!;
  const hasWindow = flags & 32 ? 0 : 1;
  let end = at + 5 + hasWindow + [0, 1, 2, 4][flags & 3]! + [1 - hasWindow, 2, 4, 8][flags >> 6]!;
  while (end + 3 <= bytes.length) {
    const block = bytes.readUIntLE(end, 3);
    const isOneByteRepeated = (block & 6) === 2;
    const next = end + 3 + (isOneByteRepeated ? 1 : block >> 3) + (block & 1 ? flags & 4 : 0);
    if (next > bytes.length) break;
    end = next;
    if (block & 1) return { end, isWhole: true };
  }
  return { end, isWhole: false };
}

/** Decodes frame by frame, as Node's decoder stops after one, and takes one that is cut short for whole. */
export function unzstd(bytes: Buffer, { maxOutputLength = Infinity, finishFlush }: DecodeOptions): Buffer {
  const parts: Buffer[] = [];
  for (let at = 0, size = 0, frames = 0; at < bytes.length;) {
    // Text after the last frame is noise. A frame begins with the byte 28, and a skippable one with 50 to 5F.
    if (parts.length > 0 && bytes[at] !== 0x28 && bytes[at]! >> 4 !== 5) break;
    if (++frames > MAX_FRAMES) throw failure(`it has over ${MAX_FRAMES} frames`);
    if (at + 8 > bytes.length) throw failure('unexpected end of file', 'Z_BUF_ERROR');
    const magic = bytes.readUInt32LE(at);
    if (magic >>> 4 === 0x184d2a5) {
      at += 8 + bytes.readUInt32LE(at + 4);
      continue;
    }
    if (magic !== 0xfd2fb528) throw failure('it is not zstd');
    const { end, isWhole } = frameEnd(bytes, at);
    if (!isWhole && finishFlush === undefined) throw failure('unexpected end of file', 'Z_BUF_ERROR');
    const frame = bytes.subarray(at, end);
    const options = { maxOutputLength: Math.max(1, maxOutputLength - size) };
    const part = nativeFrame
      ? nativeFrame(frame, { ...options, finishFlush })
      : portableFrame(
          isWhole ? frame : Buffer.concat([frame, LAST_EMPTY_BLOCK.subarray(0, 3 + (frame[4]! & 4))]),
          options,
        );
    parts.push(part);
    if ((size += part.length) > maxOutputLength) throw failure('it is too large', 'ERR_BUFFER_TOO_LARGE');
    at = isWhole ? end : bytes.length;
  }
  return Buffer.concat(parts);
}
