import { afterWait } from '../../frontier/outbox.ts';
import type { PageJob } from '../../model/jobs.ts';
import { inlineBytes, type ResponseMessage } from '../../model/messages.ts';
import type { Outgoing } from '../../ports/queues.ts';
import { readCounters } from '../../state/counters.ts';
import type { BatchContext } from '../../worker/context.ts';
import { Wait } from '../../worker/frontier.ts';
import { handOnResults, type Parsed, parseOne } from '../parse/index.ts';
import { enqueue, schedule } from '../parse/schedule.ts';
import { hasClosed } from '../shared/limits.ts';

/** What a crash makes the crawl download again. The host's turn of 20 s often ends a chain sooner. */
const MAX_PAGES = 100;
/** A larger page is left to the parse stage, which has more memory and a whole processor. */
const MAX_PAGE_BYTES = 512 * 1024;
const MAX_HELD_LENGTH = 4 * 1024 * 1024;
/** Time to hand on, after a callback that takes all that it may. */
const RESERVE_MS = 30_000;

/**
 * Follows "next" links in one worker: it parses a page that came alone, and if that claims just one new request it
 * downloads that too. Each hop through the queues would cost ten times the page itself.
 *
 * Only the first page has a message, so nothing is handed on or marked until the last request is safe on a queue. After a
 * crash that message comes again, and each page finds the next one open under its name and sends it in the usual way.
 */
export class Chain {
  readonly #batch: BatchContext;
  readonly #parsed: Parsed[] = [];
  #heldLength = 0;

  constructor(batch: BatchContext) {
    this.#batch = batch;
  }

  #canParse({ message, release }: Outgoing): boolean {
    const { ports, settings } = this.#batch;
    const hasTime = ports.remainingMs() > settings.callbackTimeout * 1000 + RESERVE_MS;
    return hasTime && !release && (inlineBytes(message)?.length ?? Infinity) <= MAX_PAGE_BYTES;
  }

  /** Pages are counted when the chain ends, so it must not run far past the crawl's cap. */
  async #room({ depth }: PageJob): Promise<number> {
    const { ports, crawl, settings } = this.#batch;
    const { closespiderPagecount: pages, closespiderItemcount: items } = settings;
    if (pages === 0 && items === 0) return MAX_PAGES;
    const counters = await readCounters(ports.ledger, crawl.id);
    const left = (cap: number, used = 0): number => (cap > 0 ? cap - used : Infinity);
    // The chain that led here may not be counted yet, but the depth tells of it.
    return Math.min(MAX_PAGES, left(pages, Math.max(counters.responses ?? 0, depth)), left(items, counters.items));
  }

  /** Gives what is left for the outbox: the outcome or the request at which the chain stopped, if any. */
  async follow(
    first: PageJob,
    fetch: (job: PageJob) => Promise<Outgoing | Wait>,
  ): Promise<Outgoing | Wait | undefined> {
    const batch = this.#batch;
    const crawl = batch.crawl.id;
    let room: number | undefined;
    for (let job = first; ;) {
      const result = await fetch(job);
      if (result instanceof Wait)
        return job === first ? result : { message: { type: 'request', crawl, job: afterWait(job, result) } };
      if (!this.#canParse(result)) return result;
      const parsed = await parseOne(batch, result.message as ResponseMessage);
      if (!parsed) return undefined;
      // The parse stage is several times as fast, and it can let a page wait.
      if (parsed.report.reason === 'callback timeout' || parsed.unclaimed) return result;
      this.#parsed.push(parsed);
      this.#heldLength += JSON.stringify(parsed.items).length;
      let next: PageJob | undefined;
      await schedule(batch, parsed.children, async (jobs, areNew) => {
        const [only] = jobs;
        const isLink = areNew && jobs.length === 1 && only?.kind === 'page' && only.skippedAt === undefined;
        const mayGoOn = this.#heldLength < MAX_HELD_LENGTH && !hasClosed(batch);
        if (isLink && mayGoOn && this.#parsed.length < (room ??= await this.#room(first))) next = only;
        else await enqueue(batch, jobs);
      });
      if (!next) return undefined;
      job = next;
    }
  }

  /** For after the outbox has been flushed. */
  async end(): Promise<void> {
    if (this.#parsed.length === 0) return;
    // The first is marked as its message may come again, and the last as it may have sent requests.
    const ends = [this.#parsed[0]!, this.#parsed.at(-1)!];
    await handOnResults(this.#batch, this.#parsed, new Set(ends.map(({ job }) => job.id)), async (queue, outgoing) => {
      // Only a page that is still open sends the next again, so each goes after the next. One call could fail in part.
      for (const one of outgoing.toReversed()) await this.#batch.ports.queues.send(queue, [one]);
    });
  }
}
