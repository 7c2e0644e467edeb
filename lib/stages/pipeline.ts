import { groupBy } from '../base/collections.ts';
import { allFinished, Semaphore } from '../base/concurrency.ts';
import { counted } from '../base/counted.ts';
import { describeError, toError, UsageError } from '../base/errors.ts';
import { methodOf } from '../http/body.ts';
import { type MemoryNote, writeMemories } from '../memory/memory.ts';
import { uniqueToken } from '../ports/clock.ts';
import type { ItemsMessage } from '../protocol/messages.ts';
import { readableData } from '../protocol/packed-items.ts';
import { moveRows, type Row, UNSETTLED } from '../protocol/rows.ts';
import { type Provenance, type StoredRow, toStoredRow, writeRows } from '../results/stored-rows.ts';
import { InvalidItem, RequestRow } from '../results/tables.ts';
import type { Item } from '../spider/item.ts';
import type { Pipeline } from '../spider/pipeline.ts';
import type { Stage } from './deliver.ts';
import { withCallbackTimeout } from './failures.ts';
import { inState } from './in-state.ts';
import { account } from './limits.ts';
import { type ItemResult, keyClaimer, processItem } from './process-item.ts';
import { countCoverage } from './quality.ts';
import type { Run } from './run.ts';

/** Far under Athena's 32 MB a row. */
const MAX_INVALID_DATA_LENGTH = 1_000_000;

interface Processed {
  readonly message: ItemsMessage;
  readonly from: Provenance;
  readonly results: readonly ItemResult[];
}

/** The id is new for each message, not each batch: two copies of one message must not pass as one write. */
function provenance(run: Run, { job, report }: ItemsMessage): Provenance {
  return { crawl: run.crawl.id, request: job.id, writeId: uniqueToken(run.ports.clock), fetchedAt: report.at };
}

function storedItems(results: readonly ItemResult[]): Item[] {
  return results.flatMap((result) => ('row' in result ? [result.item] : []));
}

function settledRow({ message: { job, report }, results }: Processed): Row {
  const byTable = Array.from(
    groupBy(storedItems(results), ({ table }) => table),
    ([table, { length }]) => [table, length] as const,
  );
  const invalid = results.filter((result) => 'invalid' in result).length || undefined;
  return { state: report.outcome, job, report, tables: Object.fromEntries(byTable), invalid };
}

/** A page with an invalid item is not remembered, so that the next crawl tries it again. */
function noteOf({ note, report }: ItemsMessage, { state, tables = {}, invalid }: Row): MemoryNote[] {
  if (!note || state !== 'done' || invalid) return [];
  return [report.unchanged ? note : { ...note, memory: { ...note.memory, tables } }];
}

function itemRows({ message: { job, items }, from, results }: Processed): StoredRow[] {
  return results.flatMap((result, index) => {
    if (!('invalid' in result)) return 'row' in result ? [result.row] : [];
    const { table, data } = items[index]!;
    const kept = {
      item: table,
      url: job.kind === 'page' ? job.request.url : undefined,
      reason: result.invalid,
      data: readableData(data).slice(0, MAX_INVALID_DATA_LENGTH),
    };
    return [toStoredRow(InvalidItem, kept, from)];
  });
}

function requestRow({ message: { job, report }, from, results }: Processed): StoredRow {
  const page = job.kind === 'page' ? job : undefined;
  const { status, outcome, reason, error, location, attempts = 0, bytes, durationMs } = report;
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
    items: storedItems(results).length,
  };
  return toStoredRow(RequestRow, record, from);
}

function count({ tally, context }: Run, result: ItemResult): void {
  if ('row' in result) tally.inc('items');
  else if ('dropped' in result) context.stats.inc(`items_dropped/${result.dropped}`);
  else tally.inc('items_invalid');
}

/**
 * Files first: a crash before the rows settle writes them again, which the view hides. The other order would lose them,
 * and a page remembered before its files were written would be lost to later crawls too.
 */
async function store(run: Run, batch: readonly Processed[]): Promise<void> {
  const { ports, crawl } = run;
  await writeRows(ports, crawl, batch.flatMap(itemRows));
  // After the items, so that `requests` never tells of items that a crash kept from being written.
  await writeRows(ports, crawl, batch.map(requestRow));
  const rows = batch.map(settledRow);
  await writeMemories(
    ports.ledger,
    crawl.spider,
    batch.flatMap(({ message }, index) => noteOf(message, rows[index]!)),
  );
  await countCoverage(
    run,
    batch.flatMap(({ results }) => storedItems(results)),
  );
  await moveRows(ports.ledger, crawl, UNSETTLED, rows);
  const results = batch.flatMap((processed) => processed.results);
  for (const result of results) count(run, result);
  const invalid = results.filter((result) => 'invalid' in result);
  if (invalid[0])
    run.context.log.warning(
      `${counted(invalid.length, 'invalid item')} went to invalid_items. The first: ${invalid[0].invalid}`,
    );
  run.tally.inc('settled', batch.length);
  await account(run, 'pipeline');
}

/**
 * Runs `work` between the pipelines' `open` and `close`, and closes all that opened. If either throws, as when the
 * user's database is down, nothing is stored and the batch comes again.
 */
async function whileOpen<T>(run: Run, [pipeline, ...rest]: readonly Pipeline[], work: () => Promise<T>): Promise<T> {
  if (!pipeline) return work();
  if (typeof pipeline === 'function') return whileOpen(run, rest, work);
  const call = (hook: 'open' | 'close'): Promise<void> =>
    withCallbackTimeout(run, async () => pipeline[hook]?.(run.context)).catch((cause: unknown) => {
      const error = describeError(toError(cause));
      throw new UsageError(`A pipeline's ${hook}() failed, so its items are still queued. ${error}`, { cause });
    });
  await call('open');
  try {
    return await whileOpen(run, rest, work);
  } finally {
    await call('close');
  }
}

/** Takes items through the pipelines, writes one file a table for the batch, and settles the rows. */
export const pipelineStage: Stage<ItemsMessage> = {
  queue: 'items',
  // Alone, each message of a large batch would make files of its own, which is too dear a price for one stray crash.
  batchTries: 2,

  async handle(run, messages) {
    const waiting = await inState(run, UNSETTLED, messages);
    const slots = new Semaphore(run.settings.concurrentItems);
    const processOne = async (message: ItemsMessage): Promise<Processed> => {
      const from = provenance(run, message);
      const claim = keyClaimer(run, message.job.id);
      const results = await allFinished(
        message.items.map((item, index) => slots.run(() => processItem(run, item, from, (key) => claim(key, index)))),
      );
      return { message, from, results };
    };
    const pipelines = waiting.some(({ items }) => items.length > 0) ? run.spider.pipelines : undefined;
    await store(run, await whileOpen(run, pipelines ?? [], () => allFinished(waiting.map(processOne))));
  },

  async abandon(run, delivered, report) {
    for (const waiting of await inState(run, UNSETTLED, [delivered])) {
      const message = { ...waiting, report: { ...waiting.report, ...report } };
      const results = message.items.map(() => ({ invalid: report.error ?? report.outcome }));
      await store(run, [{ message, from: provenance(run, message), results }]);
    }
  },
};
