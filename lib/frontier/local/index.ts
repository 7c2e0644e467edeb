import { allFinished } from '../../base/concurrency.ts';
import type { CrawlContext } from '../../worker/context.ts';
import type { Frontier } from '../../worker/frontier.ts';
import { hostsToWake } from '../alarms.ts';
import { Outbox } from '../outbox.ts';
import { LocalGate } from './local-gate.ts';

/** The frontier of one process. `hasCompany` says whether other crawls are using the same ledger. Close it when done. */
export function localFrontier(hasCompany: () => boolean): Frontier & { close(): Promise<unknown> } {
  const gates: LocalGate[] = [];
  const gateOf = (ctx: CrawlContext): LocalGate => gates[gates.push(new LocalGate(ctx, hasCompany)) - 1]!;
  return {
    // Someone is watching.
    maxBackoffMs: 4000,
    // The claim of a killed process on the download would hold up its resume.
    sharesRobots: false,
    async dispatch(batch, { jobs, wakeUps, solo, fetch }) {
      const gate = batch.once(gateOf);
      const outbox = new Outbox(batch, (host, notBefore) => gate.parked(batch, host, notBefore));
      if (wakeUps.length > 0)
        for (const host of await hostsToWake(batch, wakeUps, Infinity)) await gate.wake(batch, host);
      const isOrdered = batch.crawl.isRanked && !batch.crawl.stopping && !solo;
      await allFinished(
        jobs.map(async (job) =>
          outbox.add(job, await (isOrdered ? gate.inOrder(job, () => fetch(job, gate)) : fetch(job, gate))),
        ),
      );
      await outbox.flush();
    },
    close: () => allFinished(gates.map((gate) => gate.close())),
  };
}
