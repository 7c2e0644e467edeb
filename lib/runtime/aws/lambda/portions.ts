import { weightOf } from '../../../model/messages.ts';
import type { Delivery } from '../../../ports/queues.ts';
import type { Undelivered } from '../../../stages/shared/deliver.ts';
import { batchBytes, type Worker } from '../../../worker/worker.ts';
import { type Content, contentOf, fromContent } from '../message-body.ts';

const MAX_READS_AHEAD = 16;

export interface SqsRecord {
  readonly messageId: string;
  readonly receiptHandle: string;
  readonly body: string;
  readonly eventSourceARN: string;
  readonly attributes: { readonly ApproximateReceiveCount: string };
}

/**
 * Decodes a batch and hands it to `handle`, in as many portions as the worker's memory needs. A short body may stand for
 * a large message, so SQS's limits on a batch do not bound it. A message that cannot be read fails alone.
 */
export async function inPortions(
  worker: Worker,
  received: readonly SqsRecord[],
  handle: (deliveries: readonly Delivery[]) => Promise<readonly Undelivered[]>,
): Promise<Undelivered[]> {
  const limit = batchBytes(worker);
  const undelivered: Undelivered[] = [];
  const reads: Promise<Content>[] = [];
  let portion: Delivery[] = [];
  let [bytes, largest] = [0, 0];
  for (const [index, { messageId: id, attributes }] of received.entries()) {
    const ahead = index === 0 ? 1 : Math.min(MAX_READS_AHEAD, Math.ceil(limit / largest));
    for (const { body } of received.slice(index + reads.length, index + ahead)) {
      reads.push(contentOf(worker.ports.store, body));
      // A failure is met when its turn comes.
      reads.at(-1)!.catch(() => {});
    }
    try {
      const { message, jsonLength } = fromContent(await reads.shift()!);
      const weight = weightOf(message, jsonLength);
      portion.push({ id, receives: Number(attributes.ApproximateReceiveCount), message });
      [bytes, largest] = [bytes + weight, Math.max(largest, weight)];
    } catch (error) {
      undelivered.push({ ids: [id], error });
    }
    if (portion.length === 0 || (bytes < limit && index < received.length - 1)) continue;
    undelivered.push(...(await handle(portion)));
    [portion, bytes] = [[], 0];
  }
  return undelivered;
}
