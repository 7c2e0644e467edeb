import {
  DeleteObjectsCommand,
  GetObjectCommand,
  NoSuchKey,
  paginateListObjectsV2,
  PutObjectCommand,
  type S3Client,
} from '@aws-sdk/client-s3';
import { slices } from '../../base/collections.ts';
import { Semaphore } from '../../base/concurrency.ts';
import type { Store } from '../../ports/store.ts';
import { CALLS_AT_ONCE } from './client.ts';
import type { StackConfig } from './config.ts';
import type { Meter } from './meter.ts';
import { openS3Object } from './objects.ts';
import { upload } from './upload.ts';

const MAX_DELETES = 1000;

export function s3Store(client: S3Client, config: Pick<StackConfig, 'bucket' | 'prefix'>, meter: Meter): Store {
  const { bucket: Bucket, prefix: root } = config;
  const calls = new Semaphore(CALLS_AT_ONCE);
  const write = <T>(send: () => Promise<T>): Promise<T> => {
    meter.add('s3_puts');
    return calls.run(send);
  };
  return {
    async put(key, Body, ContentType) {
      const Key = root + key;
      if (!(Body instanceof Uint8Array)) return upload(client, write, { Bucket, Key }, Body, ContentType);
      await write(() => client.send(new PutObjectCommand({ Bucket, Key, Body, ContentType })));
    },

    get: (key, range) =>
      calls.run(async () => {
        meter.add('s3_gets');
        try {
          const Range = range && `bytes=${range.offset}-${range.offset + range.length - 1}`;
          const { Body } = await client.send(new GetObjectCommand({ Bucket, Key: root + key, Range }));
          return await Body!.transformToByteArray();
        } catch (error) {
          if (error instanceof NoSuchKey) return undefined;
          if ((error as Error).name === 'InvalidRange') return new Uint8Array();
          throw error;
        }
      }),

    openOutside: (url, version) => openS3Object(url, version, meter),

    async *list(prefix) {
      for await (const { Contents = [] } of paginateListObjectsV2({ client }, { Bucket, Prefix: root + prefix })) {
        // A listing has the price of a put.
        meter.add('s3_puts');
        for (const { Key } of Contents) yield Key!.slice(root.length);
      }
    },

    async delete(keys) {
      for (const slice of slices(keys, MAX_DELETES)) {
        const Delete = { Objects: slice.map((key) => ({ Key: root + key })), Quiet: true };
        const { Errors: [failed] = [] } = await client.send(new DeleteObjectsCommand({ Bucket, Delete }));
        if (failed) throw new Error(`S3 did not delete ${failed.Key}: ${failed.Code}: ${failed.Message}`);
      }
    },
  };
}
