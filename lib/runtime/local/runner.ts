import { heldUp } from '../../frontier/waiting.ts';
import type { Crawl } from '../../model/crawl.ts';
import type { Delivery } from '../../ports/queues.ts';
import { STAGES } from '../../stages/index.ts';
import { deliver, deliverBatch } from '../../stages/shared/deliver.ts';
import { sweepCrawl } from '../../stages/sweep/index.ts';
import { readCounters } from '../../state/counters.ts';
import { readCrawl } from '../../state/crawls.ts';
import { type BatchContext, openBatch } from '../../worker/context.ts';
import { batchBytes } from '../../worker/worker.ts';
import type { LocalPorts } from './ports.ts';
import type { LocalQueueName } from './queues.ts';
import type { ReceiveCounts } from './receive-counts.ts';
import { type ParseThreads, THREAD_BATCH } from './threads/pool.ts';

/** Fetch's comes last, as downloads are the least likely to be what killed a run. */
const SOLO_QUEUES = [...STAGES.slice(1), STAGES[0]!].map(({ queue }) => `${queue}-solo` as const);
const ALL_QUEUES = [...STAGES.map(({ queue }) => queue), ...SOLO_QUEUES, 'chunks' as const];
const STAGE_OF = new Map(STAGES.flatMap((stage) => [stage.queue, `${stage.queue}-solo`].map((name) => [name, stage])));

/** The second is for beside other threads, whose calls to the ports wait while this one parses. */
const [PARSE_BATCH, SHORT_PARSE_BATCH] = [32, 4];
/** After a stop, requests are only skipped. */
const SKIP_BATCH = 200;
/** When a result file is due. A batch is held several times over, and the heap grows to a multiple of its peak. */
const ITEMS = { pages: 500, bytes: 2 ** 20, windowMs: 2000 };
/** The longest that work stays uncommitted, and that a command from another process goes unseen. */
const TICK_MS = 100;

/**
 * Does on a laptop what Lambda's event source mappings and the schedule do: moves one crawl's messages to their stages,
 * until its finish is announced or `signal` aborts. Throws if a port fails, as on a full disk.
 */
export async function runStages(
  { queues, disk, ledger, clock }: LocalPorts,
  batch: BatchContext,
  { receives, threads, signal }: { receives: ReceiveCounts; threads?: ParseThreads; signal?: AbortSignal },
): Promise<Crawl> {
  const { worker, settings, context } = batch;
  const { crawlId: id } = context;
  const { concurrentRequests, closespiderPagecount: pageCap } = settings;
  /** All stages share the process. Parsing waits while items weigh this much, and downloads while pages do. */
  const maxBytes = batchBytes(worker);
  /** The batches in hand from each queue. */
  const count = Object.fromEntries(ALL_QUEUES.map((queue) => [queue, 0])) as Record<LocalQueueName, number>;
  const toStart: (() => Promise<void>)[] = [];
  let [now, itemsDueAt, commitDueAt, uncommittedPages] = [0, 0, 0, 0];
  let failure: { error: unknown } | undefined;
  let notify = (): void => {};

  const isEmpty = (queue: LocalQueueName): boolean => queues.isEmpty(id, queue, now);

  function take(source: LocalQueueName, limit: number, pool?: ParseThreads): boolean {
    const taken = queues.take(id, source, limit, source === 'items' ? 2 * ITEMS.bytes : maxBytes / 2, now);
    if (taken.length === 0) return false;
    const queue = source === 'chunks' ? 'responses' : source;
    const stage = STAGE_OF.get(queue)!;
    const deliveries = taken.map(({ message }): Delivery => receives.delivery(queue, message));
    const inHand = receives.add(queue, deliveries);
    const onThread = pool?.book();
    const isPlain = !pool && queue === stage.queue && taken.every(({ message }) => stage.types.includes(message.type));
    count[source]++;
    toStart.push(async () => {
      try {
        if (isPlain) await deliverBatch(batch, stage, deliveries);
        else
          for (const { error } of await (onThread?.(deliveries) ?? deliver(worker, stage, queue, deliveries)))
            throw error;
        for (const one of taken) one.acknowledge();
        if (queue === 'responses') uncommittedPages += taken.length;
        if (source === 'responses' && isPlain) await threads?.parsedHere();
      } catch (error) {
        failure ??= { error };
      }
      receives.remove(inHand);
      count[source]--;
      notify();
    });
    return true;
  }

  function takeResponses(): void {
    const hasRoom = (): boolean => count.responses < concurrentRequests && queues.itemBytes < maxBytes;
    while (hasRoom() && threads?.hasRoom(queues.waitingPages)) if (!take('responses', THREAD_BATCH, threads)) return;
    if (hasRoom() && (threads?.leavesPages(queues.waitingPages) ?? true))
      take('responses', threads?.reserve ? SHORT_PARSE_BATCH : PARSE_BATCH);
  }

  /** How many requests may be in hand. Each stays so until its page has been parsed. */
  function mostRequests({ paused, isRanked, stopping }: Crawl): number {
    if (paused || queues.pageBytes > maxBytes) return 0;
    // What is in hand can no longer be overtaken by a higher priority.
    if (isRanked && !stopping) return count.chunks > 0 || queues.isChunkNext(id) ? 0 : concurrentRequests;
    // Twice the concurrency, so that a freed slot has a request waiting, and a slow parse holds back downloads.
    return 2 * concurrentRequests + heldUp(batch) + Math.min(queues.unparsed, threads?.reserve ?? 0);
  }

  async function takeWhatFits(crawl: Crawl): Promise<void> {
    const { stopping, isRanked } = crawl;
    const cap = (!stopping && pageCap) || Infinity;
    const { responses = 0, scheduled = 0 } = cap < Infinity ? await readCounters(ledger, id) : {};
    // The page cap is exact because no more is taken than could still count towards it.
    let room = Math.min(mostRequests(crawl), Math.max(1, cap - responses)) - count.requests;
    // One download a batch: none waits for a slower one, and there are no calls to save by batching.
    for (const size = stopping ? SKIP_BATCH : 1; room > 0 && take('requests', size);) room -= size;
    takeResponses();
    // One chunk at a time, and none whose requests would only stand behind more than the cap allows.
    if (count.chunks === 0 && (isRanked && !stopping ? queues.isChunkNext(id) : scheduled < cap || isEmpty('requests')))
      take('chunks', 1);
    const isLast = receives.size === 0 && isEmpty('requests') && isEmpty('responses');
    const isDue = isLast || queues.itemBytes >= ITEMS.bytes || now >= itemsDueAt || settings.closespiderItemcount > 0;
    if (count.items > 0 || !isDue) return;
    itemsDueAt = now + ITEMS.windowMs;
    take('items', ITEMS.pages);
  }

  queues.onSend = () => notify();
  const ticking = setInterval(() => notify(), TICK_MS);
  try {
    for (;;) {
      if ((failure ??= threads?.failure)) throw failure.error;
      const crawl = (await readCrawl(ledger, id))!;
      if (crawl.notified) return crawl;
      // A batch reads shared state once, and a parse thread may have changed that since the last turn.
      batch = openBatch(worker, crawl);
      now = clock.now();
      const news = new Promise<void>((resolve) => (notify = resolve));
      // A kill undoes what is uncommitted, so that is kept to about as many pages as are in flight anyway.
      if (uncommittedPages >= concurrentRequests || now >= commitDueAt) {
        disk.commit();
        [uncommittedPages, commitDueAt] = [0, now + TICK_MS];
      }
      const isDrained = receives.size === 0 && !crawl.paused && ALL_QUEUES.every(isEmpty);
      if (!signal?.aborted && (crawl.finish || crawl.resend !== undefined || isDrained)) {
        await sweepCrawl(worker, id);
        if (!crawl.paused) continue;
      }
      const solo = SOLO_QUEUES.find((queue) => count[queue] > 0 || !isEmpty(queue));
      if (signal?.aborted) {
        // So that what was parsed before Ctrl-C can be queried and exported.
        if (count.items === 0 && !take('items', ITEMS.pages)) return crawl;
      } else if (!solo) await takeWhatFits(crawl);
      // A suspect runs with nothing started beside it, so that a death can be put down to it alone.
      else if (receives.size === count.requests && take(solo, 1)) disk.commit();
      queues.isParsingHeld = count['requests-solo'] > 0;
      receives.note();
      for (const start of toStart.splice(0)) void start();
      // Work comes in batches, as the rest of the event loop's turn passes too.
      await news.then(() => new Promise((resolve) => setImmediate(resolve)));
    }
  } finally {
    clearInterval(ticking);
  }
}
