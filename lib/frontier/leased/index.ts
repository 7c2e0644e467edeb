import { groupBy } from '../../base/collections.ts';
import { allFinished, mapLimited } from '../../base/concurrency.ts';
import type { Crawl } from '../../model/crawl.ts';
import type { PageJob } from '../../model/jobs.ts';
import { hostOf } from '../../model/web/host-name.ts';
import { uniqueToken } from '../../ports/clock.ts';
import { readCrawl } from '../../state/crawls.ts';
import type { BatchContext } from '../../worker/context.ts';
import { type FetchWork, type Frontier, PATIENCE_MS, Wait } from '../../worker/frontier.ts';
import { ALARM_STEP_MS, hostsToWake, setAlarm } from '../alarms.ts';
import { Gate } from '../gate.ts';
import { readHost } from '../host-state.ts';
import { FETCH, marked, roleOf } from '../roles.ts';
import { hostLimits } from '../limits.ts';
import { afterWait, Outbox } from '../outbox.ts';
import { park, unpark } from '../parking.ts';
import { gather } from './gathering.ts';
import { SlowDownloads } from './slow-downloads.ts';
import { Turn, type Work } from './turn.ts';

/** Parked requests that go to the solo queue when a wake-up may have killed its worker. */
const SUSPECTS_AT_ONCE = 10;
/** How long a batch goes on starting downloads. Then other crawls get its hosts, and other hosts the worker. */
const TURN_MS = 20_000;
/** The part of a function's time in which downloads may start. The rest is theirs to end in. */
const STARTING_SHARE = 0.25;
/** How long one reading serves all of a batch's turns. */
const REVIEW_MS = 500;
const PARKS_AT_ONCE = 16;
const LINGER_MS = 250;
/** With the archive on, each send costs a put to S3 as well, which is twelve times the price. */
const ARCHIVE_LINGER_MS = 2000;

/** One of the first parked requests may be what killed the worker that the wake-up went to, so they are tried alone. */
async function wakeSuspects(batch: BatchContext, host: string): Promise<void> {
  const { ledger, clock } = batch.ports;
  const isPaused = (await readHost(ledger, host)).pace.pausedUntil > clock.now();
  if (await unpark(batch, host, isPaused ? 0 : SUSPECTS_AT_ONCE, `${roleOf(batch).queue}-solo`))
    await setAlarm(batch, marked(batch, batch.crawl.id), host, 0);
}

/**
 * Parks requests that have priorities, as they are then taken highest first, and those that would only come by the queue
 * to be parked for a delay. A crash before the wake-up leaves their owner open, and it does this again.
 */
async function lineUp(batch: BatchContext, jobs: readonly PageJob[], isRanked: boolean): Promise<PageJob[]> {
  const limitsOf = batch.once(hostLimits);
  const groups = [...groupBy(jobs, ({ request }) => hostOf(new URL(request.url)))].filter(
    ([host, { length }]) => isRanked || (length - 1) * limitsOf(host).delayMs >= PATIENCE_MS,
  );
  await mapLimited(groups, PARKS_AT_ONCE, ([host, group]) => park(batch, host, group));
  const wakeUps = groups.map(([host]) => ({ message: { type: 'wake', crawl: batch.crawl.id, host } as const }));
  if (wakeUps.length > 0) await batch.ports.queues.send('requests', wakeUps);
  return groups.flatMap(([, group]) => group);
}

async function dispatch(batch: BatchContext, { jobs, wakeUps, solo, fetch }: FetchWork, workers = 0): Promise<void> {
  const { ports, crawl, settings } = batch;
  const woken = await hostsToWake(batch, wakeUps, ALARM_STEP_MS);
  const id = uniqueToken(ports.clock);
  const turns = new Map<string, Turn>();
  const turnAt = (host: string): Turn => turns.get(host) ?? turns.set(host, new Turn(batch, host, work)).get(host)!;
  const gate = new Gate(turnAt);
  const lingerMs = settings.archive ? ARCHIVE_LINGER_MS : LINGER_MS;
  const outbox = new Outbox(batch, (host, notBefore) => turnAt(host).queue(notBefore), lingerMs);
  const slow = workers > 0 ? new SlowDownloads(batch, workers) : undefined;
  const gathered = new Map<string, Promise<void>>();
  let [current, readAt, gatheredAt] = [Promise.resolve<Crawl | undefined>(crawl), 0, 0];
  const work: Work = {
    outbox,
    solo,
    endsAt: ports.clock.now() + Math.min(TURN_MS, ports.remainingMs() * STARTING_SHARE),
    fetch: async (job) =>
      slow ? outbox.add(...(await slow.fetch(job, gate, fetch))) : outbox.add(job, await fetch(job, gate)),
    async review(host, isSlow) {
      const now = ports.clock.now();
      if (now >= readAt + REVIEW_MS) [current, readAt] = [readCrawl(ports.ledger, crawl.id), now];
      const { paused, stopping } = (await current) ?? { paused: true };
      if (paused || stopping) return 'stop';
      if (!isSlow || now < gatheredAt + REVIEW_MS) return 'keep';
      // A turn ends early when its next start would come too late, and the batch that follows should find it free.
      const { handed, ...by } = await gather(batch, workers, { batch: id, until: work.endsAt - PATIENCE_MS }, host);
      if (by.batch !== id) return by.crawl === marked(batch, crawl.id) && handed.includes(host) ? 'handed' : 'briefly';
      gatheredAt = now;
      // A failure is reported when the batch ends.
      for (const other of handed)
        if (!gathered.has(other))
          gathered
            .set(other, turnAt(other).wake())
            .get(other)!
            .catch(() => {});
      return 'keep';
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
    const end = (): Promise<void>[] => [...gathered.values(), ...Array.from(turns.values(), (turn) => turn.end())];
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
    .finally(() => outbox.flush());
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
