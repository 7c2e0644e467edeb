import { groupBy } from '../../base/collections.ts';
import { allFinished, mapLimited } from '../../base/concurrency.ts';
import type { PageJob } from '../../model/jobs.ts';
import { hostOf } from '../../model/web/host-name.ts';
import { readCrawl } from '../../state/crawls.ts';
import type { BatchContext } from '../../worker/context.ts';
import { type FetchWork, type Frontier, PATIENCE_MS, Wait } from '../../worker/frontier.ts';
import { renderPlanOf } from '../../worker/render-plan.ts';
import { ALARM_STEP_MS, hostsToWake, wakeAt } from '../alarms.ts';
import { readHost } from '../host-state.ts';
import { RENEWAL_MS } from '../lease.ts';
import { hostLimits } from '../limits.ts';
import { afterWait } from '../outcomes.ts';
import { gateTo } from '../pacer.ts';
import { park, unpark } from '../parking.ts';
import { queueOf } from '../roles.ts';
import { Gathering } from './gathering.ts';
import { Outbox } from './outbox.ts';
import { SlowDownloads } from './slow-downloads.ts';
import { Turn, type Work } from './turn.ts';

/** Parked requests that go to the solo queue when a wake-up may have killed its worker. */
const SUSPECTS_AT_ONCE = 10;
/** How long a batch goes on starting downloads. Then other crawls get its hosts, and other hosts the worker. */
const TURN_MS = 20_000;
/** The part of a function's time in which downloads may start. The rest is theirs to end in. */
const STARTING_SHARE = 0.25;
const PARKS_AT_ONCE = 16;
/** The requests that one batch takes from the queue. */
const BATCH_SIZE = 10;

/** One of the first parked requests may be what killed the worker that the wake-up went to, so they are tried alone. */
async function wakeSuspects(batch: BatchContext, host: string): Promise<void> {
  const { ledger, clock } = batch.ports;
  const isPaused = (await readHost(ledger, host)).pace.pausedUntil > clock.now();
  if (await unpark(batch, host, isPaused ? 0 : SUSPECTS_AT_ONCE, `${queueOf(batch)}-solo`))
    await wakeAt(batch, host, 0);
}

/**
 * Parks requests that have priorities, as they are then taken highest first, and those that would only come by the queue
 * to be parked, for a delay or behind the host's one holder. A crash before the wake-up leaves their owner open, and it
 * does this again.
 */
async function lineUp(batch: BatchContext, jobs: readonly PageJob[], isRanked: boolean): Promise<PageJob[]> {
  const { spider, settings } = batch;
  const limitsOf = batch.once(hostLimits);
  // Any number of workers can share what is answered from a store, or only passed on to a browser.
  const needsHolder = ({ request }: PageJob): boolean =>
    settings.replay === undefined && !settings.httpcacheEnabled && !renderPlanOf(request, spider, settings);
  const groups = [...groupBy(jobs, ({ request }) => hostOf(new URL(request.url)))].filter(([host, group]) => {
    const { delayMs, concurrency } = limitsOf(host);
    if (isRanked || (group.length - 1) * delayMs >= PATIENCE_MS) return true;
    return group.length > BATCH_SIZE && concurrency <= settings.concurrentRequests && group.every(needsHolder);
  });
  await mapLimited(groups, PARKS_AT_ONCE, ([host, group]) => park(batch, host, group));
  const wakeUps = groups.map(([host]) => ({ message: { type: 'wake', crawl: batch.crawl.id, host } as const }));
  if (wakeUps.length > 0) await batch.ports.queues.send('requests', wakeUps);
  return groups.flatMap(([, group]) => group);
}

async function dispatch(batch: BatchContext, { jobs, wakeUps, solo, fetch }: FetchWork, workers = 0): Promise<void> {
  const { ports, crawl } = batch;
  const { clock } = ports;
  // A wake-up for several hosts may be all that one worker can serve.
  const spare = wakeUps.filter(({ others }) => others?.length).slice(1);
  const served = wakeUps.filter((message) => !spare.includes(message));
  if (spare.length > 0)
    await ports.queues.send(
      queueOf(batch),
      spare.map((message) => ({ message })),
    );
  const woken = await hostsToWake(batch, served, ALARM_STEP_MS);
  const endsAt = clock.now() + Math.min(TURN_MS, ports.remainingMs() * STARTING_SHARE);
  const gathering = new Gathering(batch, workers, endsAt, served.find(({ gatherer }) => gatherer)?.gatherer);
  const turns = new Map<string, Turn>();
  const turnAt = (host: string): Turn => turns.get(host) ?? turns.set(host, new Turn(batch, host, work)).get(host)!;
  const outbox = new Outbox(batch, (host, notBefore) => turnAt(host).queue(notBefore));
  const slow = workers > 0 ? new SlowDownloads(batch, workers) : undefined;
  const paced = gateTo((host) => turnAt(host).pacer);
  const gate = slow?.around(paced) ?? paced;
  const tasks: Promise<unknown>[] = [];
  const work: Work = {
    outbox,
    solo,
    endsAt,
    fetch: async (job) => (job.isSlow && !crawl.stopping && (await slow?.obstacle(job))) || fetch(job, gate),
    passOn: (host) => gathering.passOn(host),
    begin: (task) => (tasks.push(task), void task.catch(() => {})),
  };
  /** Ends turns early if the crawl is not running, or if this worker should not be the one to wait for their hosts. */
  const review = async (): Promise<void> => {
    if (![...turns.values()].some(({ isOpen }) => isOpen)) return;
    const { paused, stopping } = (await readCrawl(ports.ledger, crawl.id)) ?? { paused: true };
    if (paused || stopping) return turns.forEach((turn) => turn.endBy(clock.now()));
    const slowTurns = [...turns.values()].filter(({ isSlow }) => isSlow);
    const handed = await gathering.gather(slowTurns.map(({ pacer }) => pacer));
    // One that its last holder has yet to let go of is tried again next time.
    if (gathering.isGatherer) return handed.forEach((host) => turnAt(host).wake());
    for (const turn of slowTurns) {
      // The other batch looks within a renewal, and a wake-up before that would take the host first.
      if (handed.includes(turn.pacer.host)) turn.endBy(clock.now(), clock.now() + 2 * RENEWAL_MS);
      else turn.endBy(clock.now() + RENEWAL_MS);
    }
  };
  let stopReviews: () => void;
  const reviewLater = (): void => {
    stopReviews = clock.after(RENEWAL_MS, () => work.begin(review().finally(reviewLater)));
  };
  // A suspect is not parked, where it would be downloaded among others again. It waits, or goes round its own queue.
  const fetchSuspect = async (job: PageJob): Promise<void> => {
    const result = await fetch(job, gate, true);
    if (!(result instanceof Wait)) return result && outbox.send(result);
    const delayMs = Math.max(result.notBefore - clock.now(), PATIENCE_MS);
    const message = { type: 'request', crawl: crawl.id, job: afterWait(job, result) } as const;
    outbox.send({ message, delayMs }, false, `${queueOf(batch)}-solo`);
  };
  for (const host of woken) {
    if (solo) work.begin(wakeSuspects(batch, host));
    else turnAt(host).wake();
  }
  const own = jobs.map((job) => (solo ? fetchSuspect(job) : turnAt(hostOf(new URL(job.request.url))).fetch(job)));
  work.begin(allFinished<unknown>(own).finally(() => outbox.flush()));
  reviewLater();
  // One task may begin another, by a redirect or by gathering. Whatever fails, nothing is left running.
  for (const task of tasks) await task.catch(() => {});
  stopReviews!();
  await allFinished([...tasks, outbox.flush(), gathering.end(), ...(slow ? [slow.end()] : [])]);
}

/**
 * The frontier of a stack, whose workers hold hosts by leases in the ledger. `workers` is how many batches the stage
 * can run at once. Slow hosts and slow downloads are kept from taking them all.
 */
export function leasedFrontier(workers?: number, stage: Frontier['stage'] = 'fetch'): Frontier {
  return {
    stage,
    maxBackoffMs: 60_000,
    sharesRobots: true,
    lineUp,
    dispatch: (batch, work) => dispatch(batch, work, workers),
  };
}
