import { GetObjectCommand, NoSuchKey, S3Client, S3ServiceException } from '@aws-sdk/client-s3';
import { UsageError } from '../../base/errors.ts';
import { objectOf } from '../../results/export/output.ts';
import { CLIENT_OPTIONS } from './client.ts';
import { upload } from './upload.ts';

// Objects that the user names as outputs, in any bucket and Region.

async function withClient<T>(url: string, act: (client: S3Client) => Promise<T>): Promise<T> {
  const client = new S3Client({ ...CLIENT_OPTIONS, followRegionRedirects: true });
  try {
    return await act(client);
  } catch (cause) {
    if (!(cause instanceof S3ServiceException) || cause.$fault !== 'client') throw cause;
    throw new UsageError(`Cannot write ${url}: ${cause.message} (${cause.name})`, { cause });
  } finally {
    client.destroy();
  }
}

/** Replaces the object at an `s3://` URL in one step. If the chunks' source throws, it keeps what it had. */
export function putObject(url: string, chunks: AsyncIterable<Uint8Array>): Promise<void> {
  return withClient(url, (client) => upload(client, (send) => send(), objectOf(url), chunks));
}

/** Gives `take` the object's bytes, if there is one. */
export function withObject(url: string, take: (chunks: AsyncIterable<Uint8Array>) => Promise<void>): Promise<void> {
  return withClient(url, (client) =>
    client.send(new GetObjectCommand(objectOf(url))).then(
      ({ Body }) => take(Body as AsyncIterable<Uint8Array>),
      (error: unknown) => (error instanceof NoSuchKey ? undefined : Promise.reject(error as Error)),
    ),
  );
}
