import { constants, crc32, deflateRawSync } from 'node:zlib';
import { lineBytes } from './line-bytes.ts';

/** Text is compressed whenever this much has gathered. */
const PIECE_LENGTH = 1024 * 1024;
/** On pages' text it takes under half the time of zlib's usual 6, for files a seventh larger. */
const LEVEL = 2;
/** gzip's mark, the method deflate, and no flags, time or system. */
const HEADER = Uint8Array.of(0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff);

/**
 * A gzipped file of lines, of which only the compressed form is kept in memory. Each piece ends on a byte, so together
 * they are one deflate stream, which every reader takes.
 */
export class GzippedLines {
  readonly #pieces: Uint8Array[] = [HEADER];
  readonly #lines: string[] = [];
  #length = 0;
  #checksum = 0;
  #size = 0;

  add(line: string): void {
    if (this.#length >= PIECE_LENGTH) this.#compress(constants.Z_SYNC_FLUSH);
    this.#lines.push(line);
    this.#length += line.length;
  }

  #compress(finishFlush: number): void {
    const bytes = lineBytes(this.#lines.splice(0), 'utf8');
    this.#pieces.push(deflateRawSync(bytes, { finishFlush, level: LEVEL }));
    this.#checksum = crc32(bytes, this.#checksum);
    this.#size += bytes.length;
    this.#length = 0;
  }

  end(): Buffer {
    this.#compress(constants.Z_FINISH);
    const trailer = Buffer.alloc(8);
    trailer.writeUInt32LE(this.#checksum);
    trailer.writeUInt32LE(this.#size % 2 ** 32, 4);
    return Buffer.concat([...this.#pieces, trailer]);
  }
}
