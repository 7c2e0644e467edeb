import { GetObjectCommand, NoSuchKey, S3Client, S3ServiceException } from '@aws-sdk/client-s3';
import { UsageError } from '../../base/errors.ts';
import { objectOf, type OutsideFile } from '../../ports/store.ts';
import { CLIENT_OPTIONS } from './client.ts';
import type { Meter } from './meter.ts';
import { upload } from './upload.ts';

// Objects that the user names by their `s3://` URLs, in any bucket and Region. What the user can mend is a `UsageError`.

/** A list is read in ranges, as a connection that waits for a slow reader is dropped. */
const RANGE_BYTES = 8 * 1024 * 1024;

const CAUSES: Readonly<Record<number, string>> = {
  403: 'Access is denied. A stack reads the folder seeds/ of its own bucket, and the buckets in its "seedBuckets".',
  404: 'There is no such object.',
  412: 'It was changed while it was being read.',
  416: 'It is empty.',
};

const newClient = (): S3Client => new S3Client({ ...CLIENT_OPTIONS, followRegionRedirects: true });

function cannotWrite(url: string, cause: unknown): never {
  if (!(cause instanceof S3ServiceException) || cause.$fault !== 'client') throw cause;
  throw new UsageError(`Cannot write ${url}: ${cause.message} (${cause.name})`, { cause });
}

/** Replaces an output in one step. If the chunks' source throws, it keeps what it had. */
export async function putObject(url: string, chunks: AsyncIterable<Uint8Array>): Promise<void> {
  await upload(newClient(), (send) => send(), objectOf(url), chunks).catch((cause) => cannotWrite(url, cause));
}

/** The bytes of an output that is to be added to, if it is there. */
export async function readObject(url: string): Promise<AsyncIterable<Uint8Array> | undefined> {
  const found = await newClient()
    .send(new GetObjectCommand(objectOf(url)))
    .catch((cause) => (cause instanceof NoSuchKey ? undefined : cannotWrite(url, cause)));
  return found?.Body as AsyncIterable<Uint8Array> | undefined;
}

/** Opens a list of seeds. */
export async function openS3Object(url: string, version?: string, meter?: Meter): Promise<OutsideFile> {
  const [client, target] = [newClient(), objectOf(url)];
  const read = async (offset: number, length: number, IfMatch?: string) => {
    meter?.add('s3_gets');
    try {
      const Range = `bytes=${offset}-${offset + length - 1}`;
      const { Body, ETag, ContentRange } = await client.send(new GetObjectCommand({ ...target, Range, IfMatch }));
      return { bytes: await Body!.transformToByteArray(), tag: ETag!, size: Number(ContentRange!.split('/')[1]) };
    } catch (cause) {
      const why = cause instanceof S3ServiceException && CAUSES[cause.$metadata.httpStatusCode!];
      throw why ? new UsageError(`${url} cannot be read. ${why}`, { cause }) : cause;
    }
  };
  const { tag, size } = await read(0, 1, version);
  async function* chunks(): AsyncGenerator<Uint8Array> {
    for (let offset = 0; offset < size; offset += RANGE_BYTES) yield (await read(offset, RANGE_BYTES, tag)).bytes;
  }
  return { version: tag, chunks: chunks() };
}
