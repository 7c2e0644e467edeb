import { allFinished, Semaphore } from '../../base/concurrency.ts';
import { toError } from '../../base/errors.ts';
import type { Crawl } from '../../model/crawl.ts';
import type { Entry } from '../../ports/ledger.ts';
import { updateCrawl } from '../../state/crawls.ts';
import {
  bookDelivery,
  type Booking,
  DELIVERIES,
  DELIVERY_FAILED,
  isAllowed,
  listBookings,
} from '../../delivery/bookings.ts';
import { isOutOfTime } from '../../state/scan.ts';
import type { BatchContext } from '../../worker/context.ts';
import { findSpider, prepareSpider, type Worker } from '../../worker/worker.ts';

const FIRST_WAIT_MS = 60_000;
const MAX_WAIT_MS = 900_000;
const TURN_MS = 30_000;
const SPIDERS_AT_ONCE = 10;
/** Before the next turn, which may only find that another worker still holds a cursor. */
export const NEXT_TURN_MS = 2000;

let loaded: Promise<typeof import('../../delivery/deliver.ts')> | undefined;
/** It is asked for once, so that a simulation can wait for it before its clock starts. */
export const loadDelivery = () => (loaded ??= import('../../delivery/deliver.ts'));

/** Delivers a published crawl, and gives it with the failures among its problems. Undefined if it has to go on later. */
export async function deliverCrawl(batch: BatchContext, crawl: Crawl): Promise<Crawl | undefined> {
  const { worker, ports, spider, settings } = batch;
  const hasAny = settings.deliverTo.length + (spider.destinations?.length ?? 0) + (spider.alerts?.length ?? 0) > 0;
  if (!hasAny || !crawl.changes || crawl.hasDelivered || !ports.outlets) return crawl;
  const { whileAlone } = ports.outlets;
  const { deliver } = await loadDelivery();
  const to: string[] = [];
  for (const text of settings.deliverTo) if (whileAlone || (await isAllowed(ports.ledger, text))) to.push(text);
  const problems = await deliver(worker, {
    spider,
    to,
    id: crawl.id,
    plan: crawl.plan,
    isOutOfTime: () => isOutOfTime(ports),
  });
  if (!problems) return undefined;
  // Locally, the command prints them.
  for (const problem of whileAlone ? [] : problems) ports.log('ERROR', problem, { crawl: crawl.id });
  if (problems.length > 0 && !whileAlone)
    await bookDelivery(ports, {
      spider: spider.name,
      to,
      dueAt: ports.clock.now() + FIRST_WAIT_MS,
      tries: 1,
      problems,
    });
  if (to.length < settings.deliverTo.length)
    problems.push(
      `${DELIVERY_FAILED}one of DELIVER_TO was refused: a stack takes only those that "dragline crawl --to" has named.`,
    );
  return updateCrawl(ports, crawl.id, ({ hasDelivered, finish }) =>
    hasDelivered
      ? undefined
      : { hasDelivered: true, finish: { ...finish!, problems: [...finish!.problems, ...problems] } },
  );
}

/** A failed delivery has an alert of its own. */
export async function alertOfFinish({ worker, ports, spider }: BatchContext, crawl: Crawl): Promise<void> {
  if (!ports.outlets || !(spider.alerts?.length || ports.outlets.alert)) return;
  const problems = crawl.finish!.problems.filter((problem) => !problem.startsWith(DELIVERY_FAILED));
  await (await loadDelivery()).alertOfCrawl(worker, spider, crawl, problems);
}

async function tryBooking(
  worker: Worker,
  { sort, value }: Entry<Booking>,
  endsAt: number,
): Promise<string[] | undefined> {
  const { deliver } = await loadDelivery();
  await prepareSpider(worker.project, value.spider);
  let spider;
  try {
    spider = findSpider(worker.project, value.spider);
    if (!spider) throw new Error('The stack has no such spider.');
  } catch (error) {
    return [`${DELIVERY_FAILED}the destinations of ${value.spider} failed: ${toError(error).message}`];
  }
  const isLate = (): boolean => worker.ports.clock.now() >= endsAt || isOutOfTime(worker.ports);
  return deliver(worker, { spider, to: value.to, id: `${sort} ${value.tries}`, isOutOfTime: isLate });
}

/** Takes a turn at the deliveries that a stack owes. Gives whether any of them is failing. */
export async function deliverDue(worker: Worker): Promise<boolean> {
  const { ledger, clock, queues } = worker.ports;
  const endsAt = clock.now() + TURN_MS;
  const turns = new Semaphore(SPIDERS_AT_ONCE);
  let hasMore = false;
  const visit = async (entry: Entry<Booking>): Promise<boolean> => {
    const { dueAt, tries, problems: earlier } = entry.value;
    const problems = dueAt <= clock.now() && clock.now() < endsAt ? await tryBooking(worker, entry, endsAt) : undefined;
    hasMore ||= !problems && dueAt <= clock.now();
    if (!problems) return earlier !== undefined;
    for (const problem of problems) worker.ports.log('ERROR', problem);
    const waitMs = Math.min(FIRST_WAIT_MS * 2 ** tries, MAX_WAIT_MS);
    const value = { ...entry.value, dueAt: clock.now() + waitMs, tries: tries + 1, problems };
    await (problems.length > 0 ? ledger.put([{ ...entry, value, if: [entry.tag] }]) : ledger.delete([entry]));
    return problems.length > 0;
  };
  const failing = await allFinished((await listBookings(ledger)).map((entry) => turns.run(() => visit(entry))));
  if (hasMore) await queues.sweepSoon?.(DELIVERIES, NEXT_TURN_MS).catch(() => {});
  return failing.includes(true);
}
