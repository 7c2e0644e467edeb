import { createHash } from 'node:crypto';
import { toError, UsageError } from '../../base/errors.ts';
import { sha1 } from '../../base/hash.ts';
import { archiveSeed } from '../../download/archive/seeds.ts';
import { hasDefaultCredentials } from '../../download/middleware/default-headers.ts';
import { urlLoginsOf } from '../../download/middleware/url-logins.ts';
import { EVERY_PAGE } from '../../model/archive.ts';
import type { PageJob, Report, SeedJob, SeedUrl } from '../../model/jobs.ts';
import { CloseSpider, RequestError } from '../../model/request/errors.ts';
import { assertRequest } from '../../model/request/request.ts';
import { urlProblem } from '../../model/web/url.ts';
import { newCall, withDeadline } from '../../spider/call.ts';
import type { SpiderContext } from '../../spider/context.ts';
import { routingError, startRequest, startRequests } from '../../spider/invoke.ts';
import { readCrawl } from '../../state/crawls.ts';
import { readEntry } from '../../state/entries.ts';
import { crawlPartition } from '../../state/partitions.ts';
import { markSeeded } from '../../state/seeded-hosts.ts';
import { CallState } from '../../worker/call-state.ts';
import { type BatchContext, callState } from '../../worker/context.ts';
import { listParts } from '../seed/long-list.ts';
import { keepRejections } from '../seed/rejections.ts';
import { seedJob } from '../seed/seeding.ts';
import { reportOf } from '../shared/failures.ts';
import { closeSpider } from '../shared/limits.ts';
import { childMaker } from './children.ts';
import { CHUNK_SIZE, chunked, loadList } from './chunks.ts';
import { schedule } from './schedule.ts';

export type Ending = Pick<Report, 'outcome' | 'reason' | 'error' | 'start'>;

/** How far a start had come when its invocation ran out of time. */
interface Progress {
  /** The parts of a list, or the start requests, that are scheduled. */
  readonly taken: number;
  /** Of the URLs of those requests. */
  readonly digest?: string;
  /** Times that the spider then gave other requests, so that it had to begin again. */
  readonly restarts?: number;
  /** The first fault among them, which the seed will end with. */
  readonly fault?: Ending;
  /** Set once it is over, for a retry's scan that comes by again. */
  readonly ending?: Ending;
}

/** The first start requests are scheduled at once, and later ones in rounds that grow to this. */
const MAX_ROUND = 16 * CHUNK_SIZE;
/** With less of its invocation left, a start saves its progress instead of beginning another round. */
const RESERVE_MS = 40_000;
/** The part of an invocation's remaining time that one round may take. */
const SHARE_OF_INVOCATION = 0.8;
/** Ends a generator that has no end, in a crawl that has no limit, before it fills the store. */
const MAX_START_REQUESTS = 200_000_000;
const MAX_RESTARTS = 2;

export async function adopt(batch: BatchContext, parent: SeedJob, jobs: readonly PageJob[]): Promise<void> {
  const children = jobs.map((job) => ({ ...job, owner: parent.id }));
  // Chunks are opened in any order, and one may have the password that another needs.
  if (children.length > CHUNK_SIZE) await batch.once(urlLoginsOf).keep(children);
  await schedule(batch, await chunked(batch, children));
}

async function stopOf({ ports, crawl }: BatchContext): Promise<Ending | undefined> {
  const reason = (await readCrawl(ports.ledger, crawl.id))?.stopping;
  return reason === undefined ? undefined : { outcome: 'skipped', reason };
}

/** Makes a seed of each part of a list. Their ids follow from their places, so a part that is read twice is claimed once. */
async function readList(
  batch: BatchContext,
  parent: SeedJob,
  { list }: SeedJob,
  from: Progress,
): Promise<Ending | Progress> {
  const { ports, crawl, context } = batch;
  const { url, version, meta } = list!;
  let taken = 0;
  try {
    for await (const read of listParts(url, (await ports.store.openOutside!(url, version)).chunks)) {
      if (++taken <= from.taken) continue;
      const stop = await stopOf(batch);
      if (stop) return stop;
      const { urls, rejections } = read();
      const id = sha1(parent.id, url, taken);
      await keepRejections(ports, id, rejections, context.log.warning);
      batch.tally.inc('dropped/bad seed', rejections.length);
      const part = await seedJob(ports, crawl.id, { id, urls: urls.map((each) => ({ url: each, meta })) });
      if (urls.length > 0) await schedule(batch, [{ ...part, owner: parent.id }]);
      if (ports.remainingMs() < RESERVE_MS) return { taken };
    }
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    return reportOf(new RequestError('bad seed list', error.message), 'bad seed list');
  }
  return { outcome: 'done' };
}

async function* requestsOf(batch: BatchContext, urls: readonly SeedUrl[] | undefined, call: SpiderContext) {
  if (batch.fault) throw batch.fault;
  if (!urls) return yield* startRequests(batch.spider, call);
  for (const { url, meta } of urls) {
    const request = startRequest(batch.spider, url, batch.context);
    yield meta ? { ...request, meta: { ...request.meta, ...meta } } : request;
  }
}

/**
 * Schedules a seed's URLs, or the spider's own start requests. A generator cannot move to another invocation, so there
 * it is run again and what it gave before is passed over. What it yielded before an error, a timeout or a stop is kept.
 */
async function readRequests(
  batch: BatchContext,
  parent: SeedJob,
  seed: SeedJob,
  from: Progress,
): Promise<Ending | Progress> {
  const { ports, settings, crawl, spider } = batch;
  const urls = typeof seed.urls === 'string' ? await loadList<SeedUrl>(batch, seed.urls) : seed.urls;
  if (settings.archive || settings.replay) await archiveSeed(ports.store, crawl.id, { id: seed.id, urls });
  const state = callState(batch, seed.id);
  const call = newCall(batch.context, { state });
  const source = requestsOf(batch, urls, call);
  const toJob = childMaker(batch, seed);
  const seen = createHash('sha1');
  const digest = (): string => seen.copy().digest('hex');
  let [taken, isOver, failure] = [0, false, undefined as unknown];

  const fill = async (round: PageJob[], size: number): Promise<void> => {
    for (const end = taken + size; taken < end && !isOver; taken++) {
      const { value: request, done } = await source.next();
      if (done) return void (isOver = true);
      assertRequest(request);
      seen.update(request.url);
      const isNew = taken >= from.taken;
      // The id of a request with `dontFilter` depends on those before it.
      if (!isNew && !request.dontFilter) continue;
      // A bad URL spares the rest.
      const problem = urlProblem(request.url);
      const fault = problem ? new RequestError('bad start URL', problem) : routingError(spider, request);
      const job = fault ? undefined : toJob(request);
      failure ??= fault;
      if (job && isNew) round.push(job);
    }
  };
  const take = async (size: number): Promise<PageJob[]> => {
    const round: PageJob[] = [];
    const limitMs = Math.min(settings.callbackTimeout * 1000, ports.remainingMs() * SHARE_OF_INVOCATION);
    const tooLong = (): Error =>
      new RequestError(
        'start requests timeout',
        `The start requests did not end within ${Math.round(limitMs / 1000)} s, nor give ${size} more. Raise CALLBACK_TIMEOUT, or send the URLs as a list.`,
      );
    const filled = urls
      ? fill(round, size)
      : withDeadline(ports.clock, call, () => fill(round, size), limitMs, tooLong);
    await CallState.settled(
      state,
      filled.catch((error: unknown) => void ([failure, isOver] = [toError(error), true])),
    );
    return [...round];
  };
  const faultSoFar = (): Ending | undefined =>
    from.fault ?? (failure ? reportOf(failure, 'start requests error') : undefined);
  const failed = (why: string): Ending => reportOf(new RequestError('start requests error', why), '');

  try {
    while (taken < from.taken && !isOver) await take(Math.min(MAX_ROUND, from.taken - taken));
    if (from.taken > 0 && digest() !== from.digest && !(isOver && failure)) {
      const { restarts = 0 } = from;
      if (restarts < MAX_RESTARTS) return { taken: 0, restarts: restarts + 1 };
      return failed(
        'The start requests are too many for one worker, and differ each time. Yield them in a fixed order.',
      );
    }
    for (let size = taken > 0 ? MAX_ROUND : CHUNK_SIZE; !isOver; size = Math.min(2 * size, MAX_ROUND)) {
      const jobs = await take(size);
      if ((batch.worker.privateHosts === 'seeded' || hasDefaultCredentials(settings)) && seed.id !== EVERY_PAGE) {
        await markSeeded(
          ports.ledger,
          crawl.id,
          jobs.map(({ request }) => request.url),
        );
      }
      await adopt(batch, parent, jobs);
      if (urls || isOver) continue;
      const stop = await stopOf(batch);
      if (stop) return stop;
      if (taken >= MAX_START_REQUESTS) return failed(`There are over ${MAX_START_REQUESTS} start requests.`);
      if (ports.remainingMs() < RESERVE_MS) return { ...from, taken, digest: digest(), fault: faultSoFar() };
    }
  } finally {
    // Not awaited: a generator that hangs would never answer.
    source.return(undefined).catch(() => {});
  }
  if (failure instanceof CloseSpider) await closeSpider(batch, failure);
  return faultSoFar() ?? { outcome: 'done', start: digest().slice(0, 12) };
}

/** Schedules the requests of `seed` as children of `parent`. Undefined if it has to go on in another invocation. */
export async function start(batch: BatchContext, parent: SeedJob, seed: SeedJob): Promise<Ending | undefined> {
  const { ledger } = batch.ports;
  const key = { partition: crawlPartition(batch.crawl.id, 'scans'), sort: `start ${parent.id} ${seed.id}` };
  const saved = seed.urls ? undefined : (await readEntry<Progress>(ledger, key))?.value;
  if (saved?.ending) return saved.ending;
  const reached = await (seed.list ? readList : readRequests)(batch, parent, seed, saved ?? { taken: 0 });
  const progress: Progress = 'outcome' in reached ? { taken: 0, ending: reached } : reached;
  if (saved || !progress.ending) await ledger.put([{ ...key, tag: 'place', value: progress }]);
  return progress.ending;
}
