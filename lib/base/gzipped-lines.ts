import { constants, crc32, deflateRawSync } from 'node:zlib';

/** Text is compressed whenever this much has gathered. */
const PIECE_LENGTH = 1024 * 1024;
/** On pages' text it takes three fifths of the time of zlib's usual 6, for files a twentieth larger. */
const LEVEL = 4;
/** gzip's mark, the method deflate, and no flags, time or system. */
const HEADER = Uint8Array.of(0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff);

/**
 * A gzipped file of lines, of which only the compressed form is kept in memory. Each piece ends on a byte, so together
 * they are one deflate stream, which every reader takes.
 */
export class GzippedLines {
  readonly #pieces: Uint8Array[] = [HEADER];
  #text = '';
  #checksum = 0;
  #size = 0;

  add(line: string): void {
    if (this.#text.length >= PIECE_LENGTH) this.#compress(constants.Z_SYNC_FLUSH);
    this.#text += `${line}\n`;
  }

  #compress(finishFlush: number): void {
    const bytes = Buffer.from(this.#text);
    this.#pieces.push(deflateRawSync(bytes, { finishFlush, level: LEVEL }));
    this.#checksum = crc32(bytes, this.#checksum);
    this.#size += bytes.length;
    this.#text = '';
  }

  end(): Buffer {
    this.#compress(constants.Z_FINISH);
    const trailer = Buffer.alloc(8);
    trailer.writeUInt32LE(this.#checksum);
    trailer.writeUInt32LE(this.#size % 2 ** 32, 4);
    return Buffer.concat([...this.#pieces, trailer]);
  }
}
