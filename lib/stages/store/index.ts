import { firstOfEach } from '../../base/collections.ts';
import { allFinished } from '../../base/concurrency.ts';
import { describeError, toError, UsageError } from '../../base/errors.ts';
import type { ItemsMessage } from '../../model/messages.ts';
import { methodOf } from '../../model/request/encode-body.ts';
import { uniqueToken } from '../../ports/clock.ts';
import { whileNoted } from '../../results/files/unsettled.ts';
import { RowFiles, type StoredRow, toStoredRow } from '../../results/tables/stored-rows.ts';
import { FileRow, RequestRow } from '../../results/tables/tables.ts';
import { type Pipeline, pipelinesIn } from '../../spider/pipeline.ts';
import { inState, moveRows, type Row, UNSETTLED } from '../../state/rows.ts';
import { claimKeys } from '../../state/shared-values.ts';
import { CallState, itemsOwner } from '../../worker/call-state.ts';
import { type BatchContext, callState, withCallbackTimeout } from '../../worker/context.ts';
import type { Stage } from '../shared/deliver.ts';
import { account } from '../shared/limits.ts';
import { Harvest } from './harvest.ts';
import { ofFirstDownloads, type Processed, processItem } from './process-item.ts';
import { recordTables, remember } from './remember.ts';

function begin(batch: BatchContext, message: ItemsMessage): Processed {
  const { job, report, trace, note } = message;
  // The id is new for each message, not each batch: two copies of one message must not pass as one write.
  const writeId = uniqueToken(batch.ports.clock);
  const from = { crawl: batch.crawl.id, request: job.id, writeId, fetchedAt: report.at, trace };
  const steps = note && [];
  const state = callState(batch, itemsOwner(job.id), steps);
  return { message, from, steps, state, askers: new Map(), items: 0, tables: new Map(), invalid: 0 };
}

function settledRow({ message: { job, report }, from, tables, invalid }: Processed): Row {
  return {
    state: report.outcome,
    job,
    report,
    tables: Object.fromEntries(tables),
    invalid: invalid || undefined,
    write: from.writeId,
  };
}

function requestRow({ message: { job, report }, from, tables }: Processed): StoredRow {
  const page = job.kind === 'page' ? job : undefined;
  const { status, outcome, reason, error, location, attempts = 0, bytes, durationMs, record: place } = report;
  const record = {
    url: page?.request.url,
    method: page && methodOf(page.request),
    referrer: page?.referrer,
    depth: page?.depth,
    status,
    outcome,
    reason,
    error,
    location,
    attempts,
    bytes,
    duration_ms: durationMs,
    items: [...tables.values()].reduce((sum, count) => sum + count, 0),
    warc_filename: place?.key,
    warc_record_offset: place?.offset,
    warc_record_length: place?.length,
    links: from.trace?.links,
  };
  return toStoredRow(RequestRow, record, from);
}

/** Several requests may end with one file, and the first to claim it lists it. */
async function fileRows(batch: BatchContext, { message: { job, files }, from }: Processed): Promise<StoredRow[]> {
  const distinct = firstOfEach(files!, ({ path }) => path);
  const claims = distinct.map(({ path }) => ({ key: `\0file ${path}`, owner: job.id }));
  const owners = await claimKeys(batch.ports.ledger, batch.crawl, claims);
  return distinct
    .filter((_, index) => owners[index] === job.id)
    .map(({ contentType, ...file }) => toStoredRow(FileRow, { ...file, content_type: contentType }, from));
}

/**
 * Files first: a crash before the rows settle writes them again, and the finish removes the first. The other order would lose them,
 * and a page remembered before its files were written would be lost to later crawls too.
 */
async function store(batch: BatchContext, processed: readonly Processed[], harvest: Harvest): Promise<void> {
  const { ports, crawl } = batch;
  await recordTables(batch);
  const files = await allFinished(processed.filter(({ message }) => message.files).map((one) => fileRows(batch, one)));
  for (const row of files.flat()) harvest.files.add(row);
  const name = uniqueToken(ports.clock);
  const requests = new RowFiles(crawl, name);
  for (const one of processed) requests.add(requestRow(one));
  await whileNoted(ports, crawl.id, name, [...harvest.files.keys, ...requests.keys], async () => {
    await harvest.files.write(ports);
    // After the items, so that `requests` never tells of items that a crash kept from being written.
    await requests.write(ports);
    const rows = processed.map(settledRow);
    await remember(
      batch,
      name,
      processed.map((one, index) => [one, rows[index]!]),
    );
    await harvest.saveCoverage();
    return (await moveRows(ports.ledger, crawl, UNSETTLED, rows)).length === rows.length;
  });
  await harvest.close();
  batch.tally.inc('settled', processed.length);
  await account(batch, 'pipeline');
}

/**
 * Runs `work` between the pipelines' `open` and `close`, and closes all that opened. If either throws, as when the
 * user's database is down, nothing is stored and the batch comes again.
 */
async function whileOpen<T>(
  batch: BatchContext,
  [pipeline, ...rest]: readonly Pipeline[],
  work: () => Promise<T>,
): Promise<T> {
  if (!pipeline) return work();
  if (typeof pipeline === 'function') return whileOpen(batch, rest, work);
  const call = (hook: 'open' | 'close'): Promise<void> =>
    withCallbackTimeout(batch, (call) => pipeline[hook]?.(Object.assign(call, { secret: batch.secret }))).catch(
      (cause: unknown) => {
        const error = describeError(toError(cause));
        throw new UsageError(`A pipeline's ${hook}() failed, so its items are still queued. ${error}`, { cause });
      },
    );
  await call('open');
  try {
    return await whileOpen(batch, rest, work);
  } finally {
    await call('close');
  }
}

/** Takes items through the pipelines, writes one file a table for the batch, and settles the rows. */
export const pipelineStage: Stage<ItemsMessage> = {
  name: 'pipeline',
  queue: 'items',
  types: ['items', 'parts'],
  batchSize: 500,
  batchWindowMs: 5000,
  // On the solo queue, each message of a large batch would make files of its own, which is too dear a price for one stray crash.
  batchTries: 2,

  async handle(batch, messages) {
    const waiting = await inState(batch, UNSETTLED, await ofFirstDownloads(batch, messages));
    if (waiting.length === 0) return;
    // Of twins, the one fetched first should win: a later crawl that finds both unchanged then need not wait.
    waiting.sort((a, b) => a.report.at - b.report.at);
    const pipelines = waiting.some(({ items }) => items.length > 0) ? pipelinesIn(batch.spider.pipelines) : [];
    await batch.worker.whileSettling(batch, async () => {
      const [processed, harvest] = [waiting.map((message) => begin(batch, message)), new Harvest(batch)];
      await whileOpen(batch, pipelines, () =>
        processed.reduce(
          (work, { state }) => (pipelines.length > 0 ? CallState.settled(state, work) : work),
          harvest.gather(processed, (item) => processItem(batch, item)),
        ),
      );
      await store(batch, processed, harvest);
    });
  },

  async abandon(batch, delivered, report) {
    for (const waiting of await inState(batch, UNSETTLED, [delivered])) {
      const message = { ...waiting, report: { ...waiting.report, ...report } };
      const [processed, harvest] = [[begin(batch, message)], new Harvest(batch)];
      await harvest.gather(processed, async () => ({ invalid: report.error ?? report.outcome }));
      await batch.worker.whileSettling(batch, () => store(batch, processed, harvest));
    }
  },
};
