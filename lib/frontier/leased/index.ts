import { groupBy } from '../../base/collections.ts';
import { allFinished, mapLimited } from '../../base/concurrency.ts';
import type { PageJob } from '../../model/jobs.ts';
import { hostOf } from '../../model/web/host-name.ts';
import { readCrawl } from '../../state/crawls.ts';
import type { BatchContext } from '../../worker/context.ts';
import { type FetchWork, type Frontier, PATIENCE_MS, Wait } from '../../worker/frontier.ts';
import { renderPlanOf } from '../../worker/render-plan.ts';
import { ALARM_STEP_MS, hostsToWake, wakeAt } from '../alarms.ts';
import { Gate } from '../gate.ts';
import { readHost } from '../host-state.ts';
import { FETCH, roleOf } from '../roles.ts';
import { hostLimits } from '../limits.ts';
import { afterWait, Outbox } from '../outbox.ts';
import { park, unpark } from '../parking.ts';
import { Gathering } from './gathering.ts';
import { SlowDownloads } from './slow-downloads.ts';
import { Turn, type Work } from './turn.ts';

/** Parked requests that go to the solo queue when a wake-up may have killed its worker. */
const SUSPECTS_AT_ONCE = 10;
/** How long a batch goes on starting downloads. Then other crawls get its hosts, and other hosts the worker. */
const TURN_MS = 20_000;
/** The part of a function's time in which downloads may start. The rest is theirs to end in. */
const STARTING_SHARE = 0.25;
/** How long one reading serves all of a batch's turns. */
const REVIEW_MS = 1000;
const PARKS_AT_ONCE = 16;
/** The requests that one batch takes from the queue. */
const BATCH_SIZE = 10;
const LINGER_MS = 250;
/** With the archive on, each send costs a put to S3 as well, which is twelve times the price. */
const ARCHIVE_LINGER_MS = 2000;

/** One of the first parked requests may be what killed the worker that the wake-up went to, so they are tried alone. */
async function wakeSuspects(batch: BatchContext, host: string): Promise<void> {
  const { ledger, clock } = batch.ports;
  const isPaused = (await readHost(ledger, host)).pace.pausedUntil > clock.now();
  if (await unpark(batch, host, isPaused ? 0 : SUSPECTS_AT_ONCE, `${roleOf(batch).queue}-solo`))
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
  const { ports, crawl, settings } = batch;
  // A wake-up for several hosts may be all that one worker can serve.
  const spare = wakeUps.filter(({ others }) => others?.length).slice(1);
  const served = wakeUps.filter((message) => !spare.includes(message));
  if (spare.length > 0)
    await ports.queues.send(
      roleOf(batch).queue,
      spare.map((message) => ({ message })),
    );
  const woken = await hostsToWake(batch, served, ALARM_STEP_MS);
  const endsAt = ports.clock.now() + Math.min(TURN_MS, ports.remainingMs() * STARTING_SHARE);
  const gathering = new Gathering(batch, workers, endsAt, served.find(({ gatherer }) => gatherer)?.gatherer);
  const turns = new Map<string, Turn>();
  const turnAt = (host: string): Turn => turns.get(host) ?? turns.set(host, new Turn(batch, host, work)).get(host)!;
  const gate = new Gate(turnAt);
  const lingerMs = settings.archive ? ARCHIVE_LINGER_MS : LINGER_MS;
  const outbox = new Outbox(batch, (host, notBefore) => turnAt(host).queue(notBefore), lingerMs);
  const slow = workers > 0 ? new SlowDownloads(batch, workers) : undefined;
  const gathered: Promise<void>[] = [];
  /** Gives the slow hosts that the gatherer has been handed, or undefined if the crawl is not running. */
  const look = async (): Promise<readonly string[] | undefined> => {
    const { paused, stopping } = (await readCrawl(ports.ledger, crawl.id)) ?? { paused: true };
    if (paused || stopping) return undefined;
    const handed = await gathering.gather([...turns.values()].filter(({ isSlow }) => isSlow).map(({ pacer }) => pacer));
    // One that its last holder has yet to let go of is tried again next time. A failure is reported when the batch ends.
    const wakes = gathering.isGatherer ? handed.map((host) => turnAt(host).wake()) : [];
    gathered.push(...wakes);
    void Promise.allSettled(wakes);
    return handed;
  };
  let [looked, lookedAt] = [Promise.resolve<readonly string[] | undefined>([]), 0];
  const work: Work = {
    outbox,
    solo,
    endsAt,
    fetch: async (job) => (slow ? slow.fetch(job, gate, fetch) : [job, await fetch(job, gate)]),
    passOn: (host) => gathering.passOn(host),
    async review(turn) {
      if (ports.clock.now() >= lookedAt + REVIEW_MS) [looked, lookedAt] = [look(), ports.clock.now()];
      const handed = await looked;
      if (!handed) return 'stop';
      if (gathering.isGatherer || !turn.isSlow) return 'keep';
      return handed.includes(turn.pacer.host) ? 'handed' : 'briefly';
    },
  };
  // A suspect is not parked, where it would be downloaded among others again. It waits, or goes round its own queue.
  const fetchSuspect = async (job: PageJob): Promise<void> => {
    const result = await fetch(job, gate, true);
    if (!(result instanceof Wait)) return void outbox.add(job, result);
    const delayMs = Math.max(result.notBefore - ports.clock.now(), PATIENCE_MS);
    const message = { type: 'request', crawl: crawl.id, job: afterWait(job, result) } as const;
    outbox.send({ message, delayMs }, `${roleOf(batch).queue}-solo`);
  };
  /** One turn may begin another, by a redirect or by gathering. */
  const endTurns = async (): Promise<void> => {
    const end = (): Promise<void>[] => [...gathered, ...Array.from(turns.values(), (turn) => turn.end())];
    do await Promise.allSettled(end());
    while ([...turns.values()].some(({ isKept }) => isKept));
    await allFinished(end());
  };
  const tasks = [
    ...Array.from(woken, (host) => (solo ? wakeSuspects(batch, host) : turnAt(host).wake())),
    ...jobs.map((job) => (solo ? fetchSuspect(job) : turnAt(hostOf(new URL(job.request.url))).fetch(job))),
  ];
  // Whatever fails, nothing is left running.
  await allFinished<unknown>(tasks)
    .finally(() => allFinished([outbox.flush(), endTurns()]))
    .finally(() => slow?.end())
    .finally(() => allFinished([outbox.flush(), gathering.end()]));
}

/**
 * The frontier of a stack, whose workers hold hosts by leases in the ledger. `workers` is how many batches the stage
 * can run at once. Slow hosts and slow downloads are kept from taking them all.
 */
export function leasedFrontier(workers?: number, role = FETCH): Frontier {
  return {
    role,
    maxBackoffMs: 60_000,
    sharesRobots: true,
    lineUp,
    dispatch: (batch, work) => dispatch(batch, work, workers),
  };
}
