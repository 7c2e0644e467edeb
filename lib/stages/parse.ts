import { allFinished } from '../base/concurrency.ts';
import type { Job, Report } from '../protocol/jobs.ts';
import type { ExpandMessage, ResponseMessage, Scraped } from '../protocol/messages.ts';
import { moveRows } from '../protocol/rows.ts';
import { chunked } from './chunks.ts';
import type { Stage } from './deliver.ts';
import { expand } from './expand.ts';
import { isError } from './failures.ts';
import { inState } from './in-state.ts';
import { account } from './limits.ts';
import type { Run } from './run.ts';
import { schedule } from './schedule.ts';
import { scrape } from './scrape.ts';

type ParseMessage = ResponseMessage | ExpandMessage;

interface Parsed extends Omit<Scraped, 'children'> {
  readonly job: Job;
  readonly children: readonly Job[];
}

async function parseOne(run: Run, message: ParseMessage): Promise<Parsed> {
  const { job } = message;
  if (message.type === 'expand') return { job, items: [], ...(await expand(run, message.job)) };
  const scraped = await scrape(run, message);
  return { job, ...scraped, children: await chunked(run, scraped.children) };
}

function count({ tally, context }: Run, job: Job, report: Report): void {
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
  context.log[isError(report) ? 'error' : 'debug'](
    `${job.kind === 'page' ? job.request.url : 'Start'} failed: ${error ?? reason}`,
  );
}

/**
 * The order matters. Children are sent before items and items before the mark, so a crash at any point leaves the row
 * open and the redelivered message does the rest. Were the mark first, that message would be skipped and they lost.
 */
async function handOn(run: Run, parsed: readonly Parsed[]): Promise<void> {
  const { ledger, queues } = run.ports;
  const crawl = run.crawl.id;
  await schedule(
    run,
    parsed.flatMap(({ children }) => children),
  );
  // A seed or chunk that did not fail is no request and has nothing to store, so it settles here.
  const isStored = ({ job, report }: Parsed): boolean => job.kind === 'page' || report.outcome === 'failed';
  await queues.send(
    'items',
    parsed
      .filter(isStored)
      .map(({ job, report, items, note }) => ({ message: { type: 'items', crawl, job, report, items, note } })),
  );
  const rows = parsed.map((one) => ({
    state: isStored(one) ? ('parsed' as const) : one.report.outcome,
    job: one.job,
    report: one.report,
  }));
  await moveRows(ledger, run.crawl, ['open'], rows);
  for (const { job, report } of parsed) count(run, job, report);
  await account(run, 'parse');
}

/** Runs callbacks, schedules the requests that they yield, and sends each page's items on in one message. */
export const parseStage: Stage<ParseMessage> = {
  queue: 'responses',

  async handle(run, messages) {
    const open = await inState(run, ['open'], messages);
    await handOn(run, await allFinished(open.map((message) => parseOne(run, message))));
  },

  async abandon(run, message, report) {
    const known = message.type === 'response' ? message.report : undefined;
    const open = await inState(run, ['open'], [message]);
    await handOn(
      run,
      open.map(({ job }) => ({ job, children: [], items: [], report: { ...known, ...report } })),
    );
  },
};
