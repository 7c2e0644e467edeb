// A feed's text is never held whole. It is an iterable of pieces, which decodes the bytes afresh each time it is read.
import { TextDecoder } from '@exodus/bytes/encoding.js';

const PIECE_BYTES = 64 * 1024;

export function decodedPieces(bytes: Uint8Array, encoding: string): Iterable<string> {
  return {
    *[Symbol.iterator]() {
      // The standard has labels that only stand for an error, and no decoder for them.
      const decoder = new TextDecoder(encoding === 'replacement' ? 'utf-8' : encoding);
      for (let at = 0; at < bytes.length; at += PIECE_BYTES)
        yield decoder.decode(bytes.subarray(at, at + PIECE_BYTES), { stream: at + PIECE_BYTES < bytes.length });
    },
  };
}

export function startOf(text: Iterable<string>, length = PIECE_BYTES): string {
  let start = '';
  for (const piece of text) if ((start += piece).length >= length) break;
  return start.slice(0, length);
}

/** The text without its first `length` characters. */
export function skipping(text: Iterable<string>, length: number): Iterable<string> {
  return {
    *[Symbol.iterator]() {
      let left = length;
      for (const piece of text) {
        if (left < piece.length) yield piece.slice(Math.max(0, left));
        left -= piece.length;
      }
    },
  };
}

export function* linesOf(text: Iterable<string>): Generator<string> {
  let open = '';
  for (const piece of text) {
    const lines = piece.split(/[\r\n]+/);
    lines[0] = open + lines[0];
    open = lines.pop()!;
    yield* lines;
  }
  yield open;
}
