import { allFinished, Semaphore } from '../base/concurrency.ts';
import { uniqueToken } from '../ports/clock.ts';
import type { ItemsMessage } from '../protocol/messages.ts';
import { moveRows, type Row, UNSETTLED } from '../protocol/rows.ts';
import { type Provenance, type StoredRow, toStoredRow, writeRows } from '../results/stored-rows.ts';
import { InvalidItem, RequestRow } from '../results/tables.ts';
import type { Stage } from './deliver.ts';
import { inState } from './in-state.ts';
import { account } from './limits.ts';
import { type ItemResult, processItem } from './process-item.ts';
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

function storedCount(results: readonly ItemResult[]): number {
  return results.filter((result) => 'row' in result).length;
}

function rowsOf({ message: { job, report, items }, from, results }: Processed): StoredRow[] {
  const { request, referrer, depth } =
    job.kind === 'page' ? job : { request: undefined, referrer: undefined, depth: undefined };
  const { status, outcome, reason, error, location, attempts = 0, bytes, durationMs } = report;
  const url = request?.url;
  const method = request && (request.method?.toUpperCase() ?? 'GET');
  const record = {
    url,
    method,
    referrer,
    depth,
    status,
    outcome,
    reason,
    error,
    location,
    attempts,
    bytes,
    duration_ms: durationMs,
    items: storedCount(results),
  };
  const rows = results.flatMap((result, index) => {
    if (!('invalid' in result)) return 'row' in result ? [result.row] : [];
    const { table, data } = items[index]!;
    const kept = {
      item: table,
      url,
      reason: result.invalid,
      data: JSON.stringify(data).slice(0, MAX_INVALID_DATA_LENGTH),
    };
    return [toStoredRow(InvalidItem, kept, from)];
  });
  return [...rows, toStoredRow(RequestRow, record, from)];
}

function count({ tally, context }: Run, result: ItemResult): void {
  if ('row' in result) tally.inc('items');
  else if ('dropped' in result) context.stats.inc(`items_dropped/${result.dropped}`);
  else tally.inc('items_invalid');
}

/** Files first: a crash before the rows settle writes them again, which the view hides. The other order would lose them. */
async function store(run: Run, batch: readonly Processed[]): Promise<void> {
  await writeRows(run.ports, run.crawl, batch.flatMap(rowsOf));
  const rows = batch.map(({ message: { job, report }, results }): Row => ({
    state: report.outcome,
    job,
    report,
    items: storedCount(results),
  }));
  await moveRows(run.ports.ledger, run.crawl.id, UNSETTLED, rows);
  const results = batch.flatMap((processed) => processed.results);
  for (const result of results) count(run, result);
  const invalid = results.filter((result) => 'invalid' in result);
  if (invalid[0])
    run.context.log.warning(
      `${invalid.length} invalid items were kept in invalid_items. The first: ${invalid[0].invalid}`,
    );
  run.tally.inc('settled', batch.length);
  await account(run, 'pipeline');
}

/** Runs `work` between the pipelines' `open` and `close`. If either throws, nothing is stored and the batch comes again. */
async function whileOpen<T>({ spider, context }: Run, work: () => Promise<T>): Promise<T> {
  const opened = [];
  try {
    for (const pipeline of spider.pipelines ?? []) {
      if (typeof pipeline === 'function') continue;
      await pipeline.open?.(context);
      opened.unshift(pipeline);
    }
    return await work();
  } finally {
    for (const pipeline of opened) await pipeline.close?.(context);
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
      const results = await allFinished(
        message.items.map((item, index) => slots.run(() => processItem(run, item, index, from))),
      );
      return { message, from, results };
    };
    const processAll = (): Promise<Processed[]> => allFinished(waiting.map(processOne));
    await store(run, await (waiting.some(({ items }) => items.length > 0) ? whileOpen(run, processAll) : processAll()));
  },

  async abandon(run, delivered, report) {
    for (const waiting of await inState(run, UNSETTLED, [delivered])) {
      const message = { ...waiting, report: { ...waiting.report, ...report } };
      const results = message.items.map(() => ({ invalid: report.error ?? report.outcome }));
      await store(run, [{ message, from: provenance(run, message), results }]);
    }
  },
};
