import { createWriteStream } from 'node:fs';
import { mkdir, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { replaceFile } from '../../base/durable.ts';
import { write } from '../output/terminal.ts';

/** Streams to a file that takes its name only once it is whole. The path `-` is stdout. */
export async function writeWhole(path: string, chunks: AsyncIterable<Uint8Array>): Promise<void> {
  if (path === '-') {
    for await (const chunk of chunks) await write(chunk);
    return;
  }
  const partial = join(dirname(path), `.dragline-${process.pid}-${crypto.randomUUID()}`);
  await mkdir(dirname(path), { recursive: true });
  try {
    await pipeline(chunks, createWriteStream(partial));
    await replaceFile(partial, path);
  } finally {
    await rm(partial, { force: true });
  }
}
