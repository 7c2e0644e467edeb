import type { Message, QueueName } from '../../model/messages.ts';
import type { Delivery } from '../../ports/queues.ts';
import type { Worker } from '../../worker/worker.ts';
import { deliver, setBack, type Stage, type Undelivered } from './deliver.ts';

/** A minute of tries. An error that lasts longer may be one message's doing, so they are then tried alone. */
const SETBACKS_TOGETHER = 6;

/**
 * `deliver`, for queues that hide a failed message for minutes and count its receives. The worker has outlived the
 * error, so copies of the batch come back in seconds, under no suspicion of having killed it. Gives what could not be
 * put back, and tells `onPutBack` of the rest.
 */
export async function deliverOrPutBack<M extends Message>(
  worker: Worker,
  stage: Stage<M>,
  queue: QueueName,
  deliveries: readonly Delivery[],
  onPutBack: (failure: Undelivered) => void,
): Promise<Undelivered[]> {
  const failures = await deliver(worker, stage, queue, deliveries);
  if (queue.endsWith('-solo')) return failures;
  const isSuspect = ({ receives, message }: Delivery): boolean =>
    receives > (stage.batchTries ?? 1) || (message.setbacks ?? 0) >= SETBACKS_TOGETHER;
  const left: Undelivered[] = [];
  for (const failure of failures) {
    const failed = deliveries.filter(({ id }) => failure.ids.includes(id));
    const send = (to: QueueName, some: readonly Delivery[]): Promise<void> =>
      worker.ports.queues.send(
        to,
        some.map(({ message }) => setBack(message)),
      );
    try {
      if (failed.some(({ message }) => !stage.types.includes(message.type))) throw failure.error;
      await send(`${stage.queue}-solo`, failed.filter(isSuspect));
      await send(
        queue,
        failed.filter((delivery) => !isSuspect(delivery)),
      );
      onPutBack(failure);
    } catch {
      left.push(failure);
    }
  }
  return left;
}
