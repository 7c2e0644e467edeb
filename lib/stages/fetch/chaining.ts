import { afterWait, sendOn } from '../../frontier/outcomes.ts';
import type { PageJob } from '../../model/jobs.ts';
import { inlineBytes, type ResponseMessage, withPageBody } from '../../model/messages.ts';
import type { Ledger } from '../../ports/ledger.ts';
import type { Outgoing, Queues } from '../../ports/queues.ts';
import { readCounters, Tally } from '../../state/counters.ts';
import type { BatchContext } from '../../worker/context.ts';
import { type Frontier, Wait } from '../../worker/frontier.ts';
import { parseStage } from '../parse/index.ts';
import { account, hasClosed } from '../shared/limits.ts';

/** What a crash makes the crawl download again. The host's turn of 20 s often ends a chain sooner. */
const MAX_PAGES = 100;
/** A larger page is left to the parse stage, which has more memory and a whole processor. */
const MAX_PAGE_BYTES = 512 * 1024;
const MAX_HELD_BYTES = 8 * 1024 * 1024;
/** Time to hand on, after a callback that takes all that it may. */
const RESERVE_MS = 30_000;

/** The parse stage is several times as fast, so such a page gets another try there. */
class TimedOut extends Error {}

/** Keeps a chain's counts for one write at its end. */
class HeldTally extends Tally {
  isOver = false;

  override take(): Record<string, number> {
    return this.isOver ? super.take() : {};
  }
}

/** Pages are counted when the chain ends, so it must not run far past the crawl's cap. */
async function roomAfter({ ports, crawl, settings }: BatchContext, { depth }: PageJob): Promise<number> {
  const { closespiderPagecount: pages, closespiderItemcount: items } = settings;
  if (pages === 0 && items === 0) return MAX_PAGES;
  const counters = await readCounters(ports.ledger, crawl.id);
  const left = (cap: number, used = 0): number => (cap > 0 ? cap - used : Infinity);
  // The chain that led here may not be counted yet, but the depth tells of it.
  return Math.min(MAX_PAGES, left(pages, Math.max(counters.responses ?? 0, depth)), left(items, counters.items));
}

/**
 * Runs the parse stage here, on queues that in turn fetch here a page's one new request. Each send ends only when all that
 * follows from it is safe, so pages are handed on from the last to the first. Only the first has a message: after a crash
 * that comes again, and each page finds the next one open under its name and sends it in the usual way.
 */
async function follow(
  batch: BatchContext,
  first: PageJob,
  fetch: (job: PageJob) => Promise<Outgoing | Wait | undefined>,
): Promise<Outgoing | Wait | undefined> {
  const { ports, settings } = batch;
  const { queues, ledger } = ports;
  const [tally, spiderTally] = [new HeldTally(), new Tally()];
  let [pages, bytes, room] = [0, 0, undefined as number | undefined];

  /** Gives what it could not take. */
  async function parse(result: Outgoing | undefined): Promise<Outgoing | undefined> {
    const size = (result && inlineBytes(result.message)?.length) ?? Infinity;
    const hasTime = ports.remainingMs() > settings.callbackTimeout * 1000 + RESERVE_MS;
    if (size > MAX_PAGE_BYTES || !hasTime || result!.release) return result;
    [pages, bytes] = [pages + 1, bytes + size];
    let isMarked = true;
    const send: Queues['send'] = async (queue, outgoing) => {
      const { message, isNew } = outgoing[0] ?? {};
      if (message?.type === 'items' && message.report.reason === 'callback timeout') throw new TimedOut();
      const isLink = queue === 'requests' && outgoing.length === 1 && message?.type === 'request' && isNew;
      if (!isLink || bytes >= MAX_HELD_BYTES || hasClosed(here) || pages >= (room ??= await roomAfter(batch, first)))
        return queues.send(queue, outgoing);
      // A mark keeps a repeated message from sending its requests again, and only the first page has a message.
      isMarked = message.job.owner === first.id;
      const next = await fetch(message.job);
      const left =
        next instanceof Wait ? { message: { ...message, job: afterWait(message.job, next) } } : await parse(next);
      if (left) await sendOn(batch, left);
    };
    const put: Ledger['put'] = async (writes) =>
      !isMarked && writes[0]?.tag === 'parsed' ? writes.map(() => ({ written: true })) : ledger.put(writes);
    const here = {
      ...batch,
      tally,
      spiderTally,
      ports: { ...ports, queues: { ...queues, send }, ledger: { ...ledger, put } },
    };
    // The archive has yet to take these bytes, and a callback could change them.
    const page = settings.archive
      ? withPageBody(result!.message, Buffer.from(inlineBytes(result!.message)!))
      : result!.message;
    return parseStage.handle(here, [page as ResponseMessage], false).then(
      () => undefined,
      (error: unknown) => (error instanceof TimedOut ? result : Promise.reject(error as Error)),
    );
  }

  const result = await fetch(first);
  const left = result instanceof Wait ? result : await parse(result);
  tally.isOver = true;
  if (pages > 0) await account({ ...batch, tally }, 'parse');
  return left;
}

/** A frontier that follows "next" links in one worker, from this depth on: each hop through SQS costs ten times the page. */
export function chaining(frontier: Frontier, depth: number): Frontier {
  return {
    ...frontier,
    dispatch(batch, work) {
      const { jobs, wakeUps, solo, fetch } = work;
      // A suspect must not take other pages with it.
      const lone = jobs.length === 1 && wakeUps.length === 0 && !solo ? jobs[0] : undefined;
      if (!lone || lone.depth < depth) return frontier.dispatch(batch, work);
      return frontier.dispatch(batch, {
        ...work,
        fetch: (job, gate, isPatient) =>
          job === lone ? follow(batch, job, (link) => fetch(link, gate)) : fetch(job, gate, isPatient),
      });
    },
  };
}
