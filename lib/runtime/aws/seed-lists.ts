import { GetObjectCommand, S3Client, S3ServiceException } from '@aws-sdk/client-s3';
import { UsageError } from '../../base/errors.ts';
import type { OutsideFile } from '../../ports/store.ts';
import { CLIENT_OPTIONS } from './client.ts';
import type { Meter } from './meter.ts';

/** Read in ranges, as a connection that waits for a slow reader is dropped. */
const RANGE_BYTES = 8 * 1024 * 1024;

const CAUSES: Readonly<Record<number, string>> = {
  403: 'Access is denied. A stack reads the folder seeds/ of its own bucket, and the buckets in its "seedBuckets".',
  404: 'There is no such object.',
  412: 'It was changed while it was being read.',
  416: 'It is empty.',
};

/** Opens the object at an `s3://` URL, in any bucket and Region. What the user can mend is a `UsageError`. */
export async function openS3Object(url: string, version?: string, meter?: Meter): Promise<OutsideFile> {
  const [, Bucket, Key] = /^s3:\/\/([a-z\d][a-z\d.-]+)\/(.*[^/])$/is.exec(url) ?? [];
  if (!Key) throw new UsageError(`${url} names no object. Give one as s3://bucket/path/urls.txt.`);
  const read = async (offset: number, length: number, IfMatch?: string) => {
    const client = new S3Client({ ...CLIENT_OPTIONS, followRegionRedirects: true });
    meter?.add('s3_gets');
    try {
      const Range = `bytes=${offset}-${offset + length - 1}`;
      const { Body, ETag, ContentRange } = await client.send(new GetObjectCommand({ Bucket, Key, Range, IfMatch }));
      return { bytes: await Body!.transformToByteArray(), tag: ETag!, size: Number(ContentRange!.split('/')[1]) };
    } catch (cause) {
      const why = cause instanceof S3ServiceException && CAUSES[cause.$metadata.httpStatusCode!];
      throw why ? new UsageError(`${url} cannot be read. ${why}`, { cause }) : cause;
    } finally {
      client.destroy();
    }
  };
  const { tag, size } = await read(0, 1, version);
  async function* chunks(): AsyncGenerator<Uint8Array> {
    for (let offset = 0; offset < size; offset += RANGE_BYTES) yield (await read(offset, RANGE_BYTES, tag)).bytes;
  }
  return { version: tag, chunks: chunks() };
}
