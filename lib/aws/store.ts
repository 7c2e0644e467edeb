import {
  DeleteObjectsCommand,
  GetObjectCommand,
  NoSuchKey,
  paginateListObjectsV2,
  PutObjectCommand,
  type S3Client,
} from '@aws-sdk/client-s3';
import { slices } from '../base/collections.ts';
import { Semaphore } from '../base/concurrency.ts';
import type { Store } from '../ports/store.ts';
import { CALLS_AT_ONCE } from './client.ts';
import type { StackConfig } from './config.ts';
import type { Meter } from './meter.ts';

const MAX_DELETES = 1000;

export function s3Store(client: S3Client, config: Pick<StackConfig, 'bucket' | 'prefix'>, meter: Meter): Store {
  const { bucket: Bucket, prefix: root } = config;
  const calls = new Semaphore(CALLS_AT_ONCE);
  return {
    async put(key, bytes) {
      meter.add('s3_puts');
      await calls.run(() => client.send(new PutObjectCommand({ Bucket, Key: root + key, Body: bytes })));
    },

    get: (key) =>
      calls.run(async () => {
        meter.add('s3_gets');
        try {
          const { Body } = await client.send(new GetObjectCommand({ Bucket, Key: root + key }));
          return await Body!.transformToByteArray();
        } catch (error) {
          if (error instanceof NoSuchKey) return undefined;
          throw error;
        }
      }),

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
