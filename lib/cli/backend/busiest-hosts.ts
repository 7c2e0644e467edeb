import { groupBy } from '../../base/collections.ts';
import { allFinished } from '../../base/concurrency.ts';
import { readHost, readPauseCounts } from '../../frontier/host-state.ts';
import { listTroubles } from '../../frontier/outage/entries.ts';
import type { Crawl } from '../../model/crawl.ts';
import { HOST_DOWN } from '../../model/jobs.ts';
import { hostOf } from '../../model/web/host-name.ts';
import type { Ports } from '../../ports/ports.ts';
import { readCounters } from '../../state/counters.ts';
import { sampleRows } from '../../state/rows.ts';
import type { HostStatus } from '../output/hosts.ts';

const MOST_HOSTS = 10;
/** Reading so many rows from DynamoDB costs about a hundredth of a cent. */
const SAMPLE_ROWS = 8000;
const WINDOW_MS = 60_000;
const STORED_WITHIN_MS = 150_000;
/** In a sample of a large crawl, the window is widened until it holds so many downloads. */
const LEAST_IN_WINDOW = 100;

/** The hosts with the longest backlogs, and then with the most requests. It reads rows, so that crawling need count nothing. */
export async function busiestHosts({ ledger, clock }: Ports, crawl: Crawl): Promise<HostStatus[]> {
  const [sample, troubles, { done = 0, settled = 0 }] = await Promise.all([
    sampleRows(ledger, crawl.id, SAMPLE_ROWS),
    listTroubles(ledger, crawl.id),
    readCounters(ledger, crawl.id),
  ]);
  const { rows, weight } = sample;
  const pages = rows.flatMap(({ job, state, report }) => {
    if (job.kind !== 'page') return [];
    const isFetched = !!report?.attempts && report.outcome !== 'skipped' && report.reason !== HOST_DOWN;
    return [{ host: hostOf(new URL(job.request.url)), isOpen: state === 'open', at: isFetched ? report.at : 0 }];
  });
  const now = crawl.finish?.at ?? clock.now();
  // A slow crawl's pages may wait two minutes to be stored, and their rows show no download until then.
  const storedAt = Math.max(0, ...rows.map(({ state, report }) => (state === 'done' ? report!.at : 0)));
  const to = !crawl.finish && done > settled && now - storedAt < STORED_WITHIN_MS ? storedAt : now;
  const latest = weight > 1 ? pages.map(({ at }) => at).sort((a, b) => b - a) : [];
  const recent = Math.min(now - WINDOW_MS, to - WINDOW_MS / 2, weight > 1 ? (latest[LEAST_IN_WINDOW] ?? 0) : now);
  const from = crawl.finish ? crawl.startedAt : Math.max(crawl.startedAt, recent);
  const scaled = ({ length }: readonly unknown[]): number => Math.round(length * weight);
  const busiest = Array.from(
    groupBy(pages, ({ host }) => host),
    ([host, own]) => ({
      host,
      fetched: scaled(own.filter(({ at }) => at > 0)),
      rate: Number(
        ((1000 * scaled(own.filter(({ at }) => at >= from && at <= to))) / Math.max(to - from, 1)).toPrecision(3),
      ),
      backlog: scaled(own.filter(({ isOpen }) => isOpen)),
      estimated: weight > 1,
    }),
  )
    .filter(({ fetched, backlog }) => fetched + backlog > 0)
    .sort((a, b) => b.backlog - a.backlog || b.fetched - a.fetched || a.host.localeCompare(b.host))
    .slice(0, MOST_HOSTS);
  const pauseCounts = await readPauseCounts(
    ledger,
    crawl.id,
    busiest.map(({ host }) => host),
  );
  return allFinished(
    busiest.map(async (figures, index) => {
      const { pausedUntil } = (await readHost(ledger, figures.host)).pace;
      const own = troubles.filter(({ origin }) => hostOf(new URL(origin)) === figures.host);
      const outage = own.find(({ outage }) => outage?.probes)?.outage;
      return {
        ...figures,
        pauses: own.reduce((sum, { outages }) => sum + outages, pauseCounts[index]!),
        pausedUntil: !crawl.finish && pausedUntil > now ? new Date(pausedUntil).toISOString() : null,
        outage: outage
          ? { since: new Date(outage.since).toISOString(), cause: outage.cause, givenUp: !!outage.isGivenUp }
          : null,
      };
    }),
  );
}
