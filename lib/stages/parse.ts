import { allFinished } from '../base/concurrency.ts';
import type { Job, Report } from '../protocol/jobs.ts';
import type { ExpandMessage, PackedItem, ResponseMessage } from '../protocol/messages.ts';
import { moveRows } from '../protocol/rows.ts';
import { chunked } from './chunks.ts';
import type { Stage } from './deliver.ts';
import { expand } from './expand.ts';
import { inState } from './in-state.ts';
import { account } from './limits.ts';
import type { Run } from './run.ts';
import { schedule } from './schedule.ts';
import { scrape } from './scrape.ts';

type ParseMessage = ResponseMessage | ExpandMessage;

interface Parsed {
  readonly job: Job;
  readonly children: readonly Job[];
  readonly items: readonly PackedItem[];
  readonly report: Report;
}

async function parseOne(run: Run, message: ParseMessage): Promise<Parsed> {
  const { job } = message;
  if (message.type === 'expand') return { job, items: [], ...(await expand(run, message.job)) };
  const scraped = await scrape(run, message);
  return { job, ...scraped, children: await chunked(run, job, scraped.children) };
}

function count({ tally, context }: Run, job: Job, { outcome, reason, error, status = 0, bytes }: Report): void {
  if (job.kind === 'page') tally.inc(outcome);
  if (outcome !== 'done') context.stats.inc(`${outcome}/${reason}`);
  if (bytes !== undefined) {
    tally.inc('responses');
    tally.inc('bytes', bytes);
    tally.inc(`status/${status}`);
  }
  if (outcome !== 'failed') return;
  // A broken link is the site's fault, and most sites have some.
  const isError = !reason?.startsWith('http 4');
  if (isError) tally.inc('errors');
  context.log[isError ? 'error' : 'debug'](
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
  // A seed or chunk that went well is no request and has nothing to store, so it settles here.
  const isStored = ({ job, report }: Parsed): boolean => job.kind === 'page' || report.outcome !== 'done';
  await queues.send(
    'items',
    parsed
      .filter(isStored)
      .map(({ job, report, items }) => ({ message: { type: 'items', crawl, job, report, items } })),
  );
  const rows = parsed.map((one) => ({
    state: isStored(one) ? ('parsed' as const) : ('done' as const),
    job: one.job,
    report: one.report,
  }));
  await moveRows(ledger, crawl, ['open'], rows);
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
