import { createHash, randomBytes } from 'node:crypto';
import { Readable } from 'node:stream';
import type { Handler } from '../../support/site.ts';

export const pdf = (text = 'text') => Buffer.from(`%PDF-1.7\n${text}\n%%EOF\n`);

/** The start of a PNG, which is all that gives its size. */
export function png(width: number, height: number): Buffer {
  const bytes = Buffer.from(`\x89PNG\r\n\x1a\n\0\0\0\rIHDR${'\0'.repeat(17)}`, 'latin1');
  bytes.writeUInt32BE(width, 16);
  bytes.writeUInt32BE(height, 20);
  return bytes;
}

/** A file of this many MiB, which is sent as it is made. */
export function largeFile(megabytes: number) {
  const block = randomBytes(2 ** 20);
  function* blocks() {
    for (let n = 0; n < megabytes; n++) yield* [Buffer.from(String(n).padEnd(8)), block.subarray(8)];
  }
  const bytes = megabytes * block.length;
  const send: Handler = (_request, response) =>
    Readable.from(blocks()).pipe(response.writeHead(200, { 'content-length': bytes }));
  const sha256 = () => [...blocks()].reduce((hash, part) => hash.update(part), createHash('sha256')).digest('hex');
  return { bytes, send, sha256 };
}
