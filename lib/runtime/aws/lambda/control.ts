import { allFinished } from '../../../base/concurrency.ts';
import { describeError, toError } from '../../../base/errors.ts';
import { isUpToDate, migrate } from '../../../migrations/index.ts';
import { controlStage } from '../../../stages/seed/index.ts';
import type { Undelivered } from '../../../stages/shared/deliver.ts';
import { compactDue } from '../../../stages/sweep/compaction.ts';
import { deliverDue } from '../../../stages/sweep/delivery.ts';
import { sweep, sweepCrawls } from '../../../stages/sweep/index.ts';
import { listActive } from '../../../state/crawls.ts';
import { DELIVERIES } from '../../../delivery/bookings.ts';
import type { Project } from '../../../worker/worker.ts';
import { SWEEP_ALL, SWEEP_MARK } from '../config.ts';
import { escapeForSqs } from '../message-body.ts';
import { type BatchResponse, type Handler, meterPolling, respond, type SqsRecord } from './handlers.ts';
import type { Invocation } from './invocation.ts';
import { restMappings } from './resting.ts';
import { Runtime } from './runtime.ts';
import { isStartsMessage, seedsOfStarts } from './starts.ts';

async function passOnStarts({ config, send }: Runtime, records: readonly SqsRecord[]): Promise<Undelivered[]> {
  const undelivered: Undelivered[] = [];
  for (const { messageId, body } of records) {
    try {
      const seeds = seedsOfStarts(body, Date.now());
      await send(
        config.queues.seeds,
        seeds.map(({ text, delayMs }) => ({ text: escapeForSqs(text), delayMs })),
      );
    } catch (error) {
      undelivered.push({ ids: [messageId], error });
    }
  }
  return undelivered;
}

/** A failure is only logged: the schedule tries again, and raises the alarm if it fails too. */
async function sweepAsked(runtime: Runtime, invocation: Invocation, records: readonly SqsRecord[]): Promise<void> {
  if (records.length === 0) return;
  const { worker } = runtime;
  try {
    // One that has come before may be what killed a worker, and the next is a minute away.
    if (records.some(({ body, attributes }) => body === SWEEP_ALL && attributes.ApproximateReceiveCount === '1')) {
      await sweepAll(runtime, invocation);
      return;
    }
    if (!(runtime.isMigrated ||= await isUpToDate(worker.ports, 'The stack', worker.graceMs))) return;
    const active = (await listActive(worker.ports.ledger)).map(({ id }) => id);
    const crawls = active.filter((id) => records.some(({ body }) => body === SWEEP_MARK + id));
    invocation.worksFor(crawls);
    const isAsked = records.some(({ body }) => body === SWEEP_MARK + DELIVERIES);
    await allFinished<unknown>([sweepCrawls(worker, crawls), ...(isAsked ? [deliverDue(worker)] : [])]);
  } catch (error) {
    invocation.log('ERROR', `A sweep failed. ${describeError(toError(error))}`, invocation.soleCrawl);
  }
}

async function takeSeeds(
  runtime: Runtime,
  invocation: Invocation,
  records: readonly SqsRecord[],
): Promise<BatchResponse> {
  meterPolling(runtime, records);
  const asks = records.filter(({ body }) => body.startsWith(SWEEP_MARK) || body === SWEEP_ALL);
  const starts = records.filter(({ body }) => isStartsMessage(body));
  const seeds = records
    .filter((record) => !asks.includes(record) && !starts.includes(record))
    .map(({ messageId: id, body }) => ({ id, body }));
  const undelivered = [...(await passOnStarts(runtime, starts)), ...(await controlStage(runtime.worker, seeds))];
  await sweepAsked(runtime, invocation, asks);
  return respond(runtime, invocation, 'seeds', records, undelivered);
}

async function sweepAll(runtime: Runtime, invocation: Invocation): Promise<BatchResponse> {
  const { worker, meter } = runtime;
  // Crawls go on meanwhile, but only a sweep finishes and publishes one. The invocation that ends it may have no time left.
  if (!(runtime.isMigrated ||= await isUpToDate(worker.ports, 'The stack', worker.graceMs))) {
    await migrate(worker);
    invocation.count('Sweeps');
    return { batchItemFailures: [] };
  }
  const active = await listActive(worker.ports.ledger);
  // What an idle stack uses is no crawl's.
  if (active.length === 0) meter.take();
  invocation.worksFor(active.map(({ id }) => id));
  const rested = restMappings(active.length === 0);
  rested.catch(() => {});
  const delivered = deliverDue(worker).then((isFailing) => isFailing && invocation.count('DeliveriesFailing'));
  const others = Promise.allSettled([delivered]).then(() => rested);
  others.catch(() => {});
  const stuck = await sweep(worker).finally(() => others);
  await delivered;
  for (const crawl of stuck) invocation.log('ERROR', 'The sweep makes no progress with this crawl.', { crawl });
  // The alarm goes off when these stop, whatever the cause.
  if (stuck.length === 0) invocation.count('Sweeps');
  await compactDue(worker);
  return { batchItemFailures: [] };
}

/** The handler for the seeds queue and the scheduled sweep. */
export function controlHandler(project: Project): Handler {
  let made: Runtime | undefined;
  return async ({ Records: records }, context) => {
    const runtime = (made ??= new Runtime('control', project));
    return records
      ? runtime.invoke(context, { queue: 'seeds', messages: records.length }, (books) =>
          takeSeeds(runtime, books, records),
        )
      : runtime.invoke(context, { sweep: true }, (books) => sweepAll(runtime, books));
  };
}
