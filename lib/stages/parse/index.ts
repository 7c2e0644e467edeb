import { allFinished } from '../../base/concurrency.ts';
import { HOST_DOWN, type Job, type Report } from '../../model/jobs.ts';
import {
  type ExpandMessage,
  inlineBytes,
  type ResponseMessage,
  type Scraped,
  type Trace,
} from '../../model/messages.ts';
import { readBody } from '../../ports/store.ts';
import { inState, moveRows } from '../../state/rows.ts';
import { sendJobs } from '../../state/send.ts';
import type { BatchContext } from '../../worker/context.ts';
import type { Stage } from '../shared/deliver.ts';
import { isError } from '../shared/failures.ts';
import { account } from '../shared/limits.ts';
import { chunked } from './chunks.ts';
import { expand } from './expand.ts';
import { ItemParts } from './item-parts.ts';
import { isAsRemembered, replay, traceOf, withListed } from './incremental.ts';
import { repeatSteps } from './repeat-steps.ts';
import { schedule } from './schedule.ts';
import { scrape } from './scrape.ts';
import { progressOf, sendItems } from './send-items.ts';

type ParseMessage = ResponseMessage | ExpandMessage;

interface Parsed extends Omit<Scraped, 'children'> {
  readonly job: Job;
  readonly children: readonly Job[];
  readonly trace?: Trace;
  readonly waits?: number;
}

/** How long a page that seems unchanged waits, turn by turn, for other pages to claim the duplicates that it lost. */
const WAITS_MS = [500, 1500, 3000];

/** If nobody claims them in time, the page is fetched anew and its items are stored. */
async function confirm(
  batch: BatchContext,
  { job, report, files, held }: ResponseMessage,
): Promise<Parsed | undefined> {
  const left = await repeatSteps(batch, job.id, [], held!.unclaimed!);
  if (left?.length === 0 || (left && held!.waits < WAITS_MS.length))
    return { job, report, files, children: [], items: [], ...held, unclaimed: left.length > 0 ? left : undefined };
  const known = { at: 0, body: '', items: '', tables: {} };
  await sendJobs(batch.ports.queues, batch.crawl.id, [{ ...job, skippedAt: undefined, known }]);
  return undefined;
}

/** The files that the fetch stage stored for a job, and then those of its callback. */
function storedFiles({ page, files }: ResponseMessage, own?: Scraped['files']): Scraped['files'] {
  return page?.file || files || own ? [page?.file ?? [], files ?? [], own ?? []].flat() : undefined;
}

async function parseOne(batch: BatchContext, message: ParseMessage): Promise<Parsed | undefined> {
  const { job } = message;
  if (message.type === 'expand') {
    const ending = await expand(batch, message.job);
    // With no time to finish, its row stays open and another invocation goes on.
    if (!ending) await sendJobs(batch.ports.queues, batch.crawl.id, [job]);
    return ending && { job, items: [], children: [], report: { ...ending, at: batch.ports.clock.now() } };
  }
  if (message.held) return confirm(batch, message);
  const parts = new ItemParts();
  const body = inlineBytes(message) ?? (message.page && (await readBody(batch.ports.store, message.page.body)));
  const scraped = await (isAsRemembered(message) ? replay(batch, message) : scrape(batch, message, parts, body));
  if (scraped === 'retried') return undefined;
  await parts.store(batch, job.id, scraped.items);
  return {
    job,
    ...scraped,
    files: storedFiles(message, scraped.files),
    trace: traceOf(batch, message.job, scraped),
    children: await chunked(batch, withListed(batch, scraped)),
  };
}

function count({ tally, context }: BatchContext, job: Job, report: Report): void {
  const { outcome, reason, error, status = 0, bytes, unchanged = {} } = report;
  if (job.kind === 'page') tally.inc(outcome);
  if (job.kind === 'page' && outcome !== 'done') context.stats.inc(`${outcome}/${reason}`);
  for (const items of Object.values(unchanged)) tally.inc('items_unchanged', items);
  if (bytes !== undefined) {
    tally.inc('responses');
    tally.inc('bytes', bytes);
    tally.inc(`status/${status}`);
  } else if (job.kind === 'page' && !report.unchanged) {
    tally.inc('unanswered');
  }
  if (outcome !== 'failed') return;
  if (isError(report)) tally.inc('errors');
  // A host that is given up has been logged once, and may have a million requests.
  context.log[isError(report) && reason !== HOST_DOWN ? 'error' : 'debug'](
    `${job.kind === 'page' ? job.request.url : 'Start'} failed: ${error ?? reason}`,
  );
}

/**
 * The order matters. Children are sent before items and items before the mark, so a crash at any point leaves the row
 * open and the redelivered message does the rest. Were the mark first, that message would be skipped and they lost.
 */
async function handOn(batch: BatchContext, all: readonly Parsed[]): Promise<void> {
  const { ledger, queues } = batch.ports;
  const crawl = batch.crawl.id;
  const sent = await schedule(
    batch,
    all.flatMap(({ children }) => children),
  );
  const waiting = all.flatMap(({ job, report, files, note, trace, unclaimed, waits = 0 }) => {
    if (!unclaimed || job.kind !== 'page') return [];
    const held = { note, trace, unclaimed, waits: waits + 1 };
    return {
      message: { type: 'response' as const, crawl, job, report, files, held },
      delayMs: WAITS_MS[waits],
    };
  });
  if (waiting.length > 0) await queues.send('responses', waiting);
  const parsed = all.filter(({ unclaimed }) => !unclaimed);
  // A seed or chunk that did not fail is no request and has nothing to store, so it settles here.
  const isStored = ({ job, report }: Parsed): boolean => job.kind === 'page' || report.outcome === 'failed';
  await sendItems(
    batch,
    parsed.filter(isStored).map(({ job, report, items, note, files, trace }) => ({
      type: items[0]?.partBytes ? 'parts' : 'items',
      crawl,
      job,
      report,
      items,
      note,
      files,
      trace,
    })),
  );
  // A page that sent no request is spared its mark. Until it is stored, a repeat of its message repeats that page alone.
  const senders = new Set(sent.map(({ owner }) => owner));
  const rows = parsed
    .filter((one) => !isStored(one) || senders.has(one.job.id))
    .map((one) => ({
      state: isStored(one) ? ('parsed' as const) : one.report.outcome,
      job: one.job,
      report: one.report,
    }));
  const mark = async (): Promise<void> => {
    await moveRows(ledger, batch.crawl, ['open'], rows);
    for (const { job, report } of parsed) count(batch, job, report);
    Object.assign(batch.once(progressOf), { totals: await account(batch, 'parse'), at: batch.ports.clock.now() });
  };
  await (parsed.every(isStored) ? mark() : batch.worker.whileSettling(batch, mark));
}

/** Runs callbacks, schedules the requests that they yield, and sends each page's items on in one message. */
export const parseStage: Stage<ParseMessage> = {
  name: 'parse',
  queue: 'responses',
  types: ['response', 'expand'],
  batchSize: 10,

  async handle(batch, messages) {
    const open = await inState(batch, ['open'], messages);
    const parsed = await allFinished(open.map((message) => parseOne(batch, message)));
    await handOn(
      batch,
      parsed.filter((one) => one !== undefined),
    );
  },

  async abandon(batch, message, report) {
    const known = message.type === 'response' ? message.report : undefined;
    const open = await inState(batch, ['open'], [message]);
    await handOn(
      batch,
      open.map(({ job }) => ({ job, children: [], items: [], report: { ...known, ...report } })),
    );
  },
};
