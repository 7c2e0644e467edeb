import { describeError, toError } from '../base/errors.ts';
import type { Delivery } from '../ports/queues.ts';
import { listActive } from '../protocol/crawls.ts';
import type { Message } from '../protocol/messages.ts';
import { controlStage } from '../stages/control.ts';
import { deliver, type Stage, type Undelivered } from '../stages/deliver.ts';
import { sweep } from '../stages/sweep.ts';
import type { Project } from '../stages/worker.ts';
import type { Invocation, LambdaContext } from './invocation.ts';
import { fromBody } from './message-body.ts';
import { sqsRequests } from './meter.ts';
import { Runtime } from './runtime.ts';

interface SqsRecord {
  readonly messageId: string;
  readonly body: string;
  readonly eventSourceARN: string;
  readonly attributes: { readonly ApproximateReceiveCount: string };
}

interface BatchResponse {
  readonly batchItemFailures: readonly { readonly itemIdentifier: string }[];
}

/** A Lambda handler. An event with no records is the schedule's. */
export type Handler = (
  event: { readonly Records?: readonly SqsRecord[] },
  context: LambdaContext,
) => Promise<BatchResponse>;

/** The most messages that one of the pollers' receives or deletes takes. */
const POLL_SIZE = 10;

function respond(invocation: Invocation, undelivered: readonly Undelivered[]): BatchResponse {
  for (const { ids, error } of undelivered) {
    invocation.count('Undelivered', ids.length);
    invocation.log('ERROR', `These messages will be delivered again. ${describeError(toError(error))}`, { ids });
  }
  return { batchItemFailures: undelivered.flatMap(({ ids }) => ids.map((itemIdentifier) => ({ itemIdentifier }))) };
}

/** The least that Lambda's pollers can have spent on receiving and deleting these. */
function meterPolling({ meter }: Runtime, records: readonly SqsRecord[]): void {
  const calls = Math.ceil(records.length / POLL_SIZE);
  const bytes = records.reduce((sum, { body }) => sum + body.length, 0);
  meter.add('sqs_requests', Math.max(calls, sqsRequests(bytes)) + calls);
}

/** A message that cannot be read fails alone, and ends in the dead-letter queue. */
async function decode({ worker }: Runtime, records: readonly SqsRecord[]): Promise<[Delivery[], Undelivered[]]> {
  const messages = await Promise.allSettled(records.map(({ body }) => fromBody(worker.ports.store, body)));
  const deliveries: Delivery[] = [];
  const unreadable: Undelivered[] = [];
  for (const [index, result] of messages.entries()) {
    const { messageId: id, attributes } = records[index]!;
    if (result.status === 'rejected') unreadable.push({ ids: [id], error: result.reason });
    else deliveries.push({ id, receives: Number(attributes.ApproximateReceiveCount), message: result.value });
  }
  return [deliveries, unreadable];
}

/** The handler for a stage's queue and its solo twin. `name` is the one under which the stage keeps its counters. */
export function stageHandler<M extends Message>(name: string, stage: Stage<M>, project: Project): Handler {
  let made: Runtime | undefined;
  return async ({ Records: records = [] }, context) => {
    const runtime = (made ??= new Runtime(name, project));
    const solo = `${stage.queue}-solo` as const;
    // A queue's ARN and its URL both end in its name.
    const source = records[0]?.eventSourceARN.split(':').at(-1);
    const queue = runtime.config.queues[solo].endsWith(`/${source}`) ? solo : stage.queue;
    return runtime.invoke(context, { queue, messages: records.length }, async (invocation) => {
      meterPolling(runtime, records);
      const [deliveries, unreadable] = await decode(runtime, records);
      invocation.worksFor(deliveries.map(({ message }) => message.crawl));
      return respond(invocation, [...unreadable, ...(await deliver(runtime.worker, stage, queue, deliveries))]);
    });
  };
}

/** The handler for the seeds queue and the scheduled sweep. */
export function controlHandler(project: Project): Handler {
  let made: Runtime | undefined;
  return async ({ Records: records }, context) => {
    const runtime = (made ??= new Runtime('control', project));
    const { worker, meter } = runtime;
    if (records) {
      return runtime.invoke(context, { queue: 'seeds', messages: records.length }, async (invocation) => {
        meterPolling(runtime, records);
        const seeds = records.map(({ messageId: id, body }) => ({ id, body }));
        return respond(invocation, await controlStage(worker, seeds));
      });
    }
    return runtime.invoke(context, { sweep: true }, async (invocation) => {
      const active = await listActive(worker.ports.ledger);
      // What an idle stack uses is no crawl's.
      if (active.length === 0) meter.take();
      invocation.worksFor(active.map(({ id }) => id));
      await sweep(worker);
      return { batchItemFailures: [] };
    });
  };
}
