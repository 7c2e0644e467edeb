import { groupBy } from '../../base/collections.ts';
import { allFinished, mapLimited } from '../../base/concurrency.ts';
import type { PageJob } from '../../model/jobs.ts';
import { hostOf } from '../../model/web/host-name.ts';
import type { BatchContext } from '../../worker/context.ts';
import { type Frontier, PATIENCE_MS, Wait } from '../../worker/frontier.ts';
import { ALARM_STEP_MS, hostsToWake, setAlarm } from '../alarms.ts';
import { readHost } from '../host-state.ts';
import { inLane, laneQueue } from '../lanes.ts';
import { afterWait, Outbox } from '../outbox.ts';
import { park, unpark } from '../parking.ts';
import { LeasedGate } from './leased-gate.ts';
import { SlowDownloads } from './slow-downloads.ts';

/** Parked requests that go to the solo queue when a wake-up may have killed its worker. */
const SUSPECTS_AT_ONCE = 10;
const PARKS_AT_ONCE = 16;
const LINGER_MS = 250;
/** With the archive on, each send costs a put to S3 as well, which is twelve times the price. */
const ARCHIVE_LINGER_MS = 2000;

/** One of the first parked requests may be what killed the worker that the wake-up went to, so they are tried alone. */
async function wakeSuspects(batch: BatchContext, host: string): Promise<void> {
  const { ledger, clock } = batch.ports;
  const isPaused = (await readHost(ledger, host)).pace.pausedUntil > clock.now();
  if (await unpark(batch, host, isPaused ? 0 : SUSPECTS_AT_ONCE, `${laneQueue(batch)}-solo`))
    await setAlarm(batch, inLane(batch, batch.crawl.id), host, 0);
}

/** The frontier of many workers, which share hosts through leases in the ledger. */
export const leasedFrontier: Frontier = {
  maxBackoffMs: 60_000,
  sharesRobots: true,
  // Parked requests are taken highest first. A crash before the wake-up leaves their owner open, and it does this again.
  async lineUp(batch, jobs) {
    const byHost = groupBy(jobs, ({ request }) => hostOf(new URL(request.url)));
    await mapLimited([...byHost], PARKS_AT_ONCE, ([host, group]) => park(batch, host, group));
    const wakeUps = Array.from(byHost.keys(), (host) => ({
      message: { type: 'wake', crawl: batch.crawl.id, host } as const,
    }));
    if (wakeUps.length > 0) await batch.ports.queues.send('requests', wakeUps);
  },
  async dispatch(batch, { jobs, wakeUps, solo, fetch }) {
    const hosts = await hostsToWake(batch, wakeUps, ALARM_STEP_MS);
    const lingerMs = batch.settings.archive ? ARCHIVE_LINGER_MS : LINGER_MS;
    const outbox: Outbox = new Outbox(batch, (host, notBefore) => gate.parked(host, notBefore), lingerMs);
    const { fetchWorkers } = batch.worker;
    const slow = fetchWorkers ? new SlowDownloads(batch, fetchWorkers) : undefined;
    const gate: LeasedGate = new LeasedGate(batch, {
      outbox,
      fetch: async (job) =>
        slow ? outbox.add(...(await slow.fetch(job, gate, fetch))) : outbox.add(job, await fetch(job, gate)),
    });
    // A suspect is not parked, where it would be downloaded among others again. It waits, or goes round its own queue.
    const fetchSuspect = async (job: PageJob): Promise<void> => {
      const result = await fetch(job, gate, true);
      if (!(result instanceof Wait)) return void outbox.add(job, result);
      const delayMs = Math.max(result.notBefore - batch.ports.clock.now(), PATIENCE_MS);
      const message = { type: 'request', crawl: batch.crawl.id, job: afterWait(job, result) } as const;
      outbox.send({ message, delayMs }, `${laneQueue(batch)}-solo`);
    };
    const tasks = [
      ...Array.from(hosts, (host) => (solo ? wakeSuspects(batch, host) : gate.wake(host))),
      ...jobs.map((job) => (solo ? fetchSuspect(job) : gate.fetch(job))),
    ];
    // Whatever fails, nothing is left running.
    await allFinished(tasks)
      .finally(() => allFinished([outbox.flush(), gate.end()]))
      .finally(() => slow?.end())
      .finally(() => outbox.flush());
  },
};
