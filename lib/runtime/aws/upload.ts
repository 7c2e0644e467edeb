import {
  AbortMultipartUploadCommand,
  type CompletedPart,
  CompleteMultipartUploadCommand,
  CreateMultipartUploadCommand,
  ListMultipartUploadsCommand,
  PutObjectCommand,
  type S3Client,
  UploadPartCommand,
} from '@aws-sdk/client-s3';

/** S3 takes 10,000 parts of at least 5 MiB. Each upload under way holds one in memory. */
const PART_BYTES = 6 * 1024 * 1024;

interface Target {
  readonly Bucket: string;
  readonly Key: string;
}

/** The content in full parts and a shorter last one, which may be empty. They share one buffer. */
async function* partsOf(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Buffer> {
  const part = Buffer.allocUnsafe(PART_BYTES);
  let filled = 0;
  for await (const chunk of chunks) {
    for (let at = 0; at < chunk.length;) {
      const piece = chunk.subarray(at, at + PART_BYTES - filled);
      part.set(piece, filled);
      at += piece.length;
      filled = (filled + piece.length) % PART_BYTES;
      if (filled === 0) yield part;
    }
  }
  yield part.subarray(0, filled);
}

/**
 * Streams an object to S3, which shows it only once it is complete. `call` makes each request that is billed as a put.
 * A killed worker leaves its parts behind, unseen but billed, so the next upload of the same key removes them.
 */
export async function upload(
  client: S3Client,
  call: <T>(send: () => Promise<T>) => Promise<T>,
  target: Target,
  chunks: AsyncIterable<Uint8Array>,
  ContentType?: string,
): Promise<void> {
  const abort = (UploadId?: string): Promise<unknown> =>
    // The bucket's lifecycle rule is there for an abort that fails.
    client.send(new AbortMultipartUploadCommand({ ...target, UploadId })).catch(() => {});
  const begin = async (): Promise<string> => {
    const listing = new ListMultipartUploadsCommand({ Bucket: target.Bucket, Prefix: target.Key });
    // Whoever may only put objects leaves that to the bucket's lifecycle rule.
    const { Uploads = [] } = await call(() => client.send(listing)).catch((error: Error) =>
      error.name === 'AccessDenied' ? { Uploads: [] } : Promise.reject(error),
    );
    for (const { Key, UploadId } of Uploads) if (Key === target.Key) await abort(UploadId);
    const creation = new CreateMultipartUploadCommand({ ...target, ContentType, ChecksumAlgorithm: 'CRC32' });
    return (await call(() => client.send(creation))).UploadId!;
  };
  const Parts: CompletedPart[] = [];
  let UploadId: string | undefined;
  try {
    for await (const Body of partsOf(chunks)) {
      if (UploadId === undefined && Body.length < PART_BYTES) {
        await call(() => client.send(new PutObjectCommand({ ...target, Body, ContentType })));
        return;
      }
      if (Body.length === 0) break;
      UploadId ??= await begin();
      const PartNumber = Parts.length + 1;
      const part = new UploadPartCommand({ ...target, UploadId, PartNumber, Body, ChecksumAlgorithm: 'CRC32' });
      const { ETag, ChecksumCRC32 } = await call(() => client.send(part));
      Parts.push({ PartNumber, ETag, ChecksumCRC32 });
    }
    await call(() =>
      client.send(new CompleteMultipartUploadCommand({ ...target, UploadId, MultipartUpload: { Parts } })),
    );
  } catch (error) {
    if (UploadId !== undefined) await abort(UploadId);
    throw error;
  }
}
