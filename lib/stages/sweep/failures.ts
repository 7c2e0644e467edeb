import { counted } from '../../base/counted.ts';
import { countAnswered, listTroubles } from '../../frontier/outage/entries.ts';
import type { Stats } from '../../model/crawl.ts';
import { HOST_DOWN } from '../../model/jobs.ts';
import type { BatchContext } from '../../worker/context.ts';

/** A broad crawl always loses a few hosts. It may lose one in this many, with as small a share of its requests. */
const BROAD = 10;
const MAX_NAMED = 3;
/** A page that is not there is the site's answer, and no failure to get one. */
const MISSING = [404, 410];

function named(things: readonly string[]): string {
  const more = things.length - MAX_NAMED;
  return things.slice(0, MAX_NAMED).join(', ') + (more > 0 ? ` and ${more} more` : '');
}

async function lostHosts({ ports, crawl, settings }: BatchContext, stats: Stats): Promise<string | undefined> {
  const hosts = crawl.hasOutages ? (await listTroubles(ports.ledger, crawl.id)).filter(({ gaveUp }) => gaveUp) : [];
  if (hosts.length === 0) return undefined;
  const lost = Math.min(stats[`failed/${HOST_DOWN}`] ?? 0, stats.failed!);
  const enough = BROAD * hosts.length;
  if (BROAD * lost <= stats.scheduled! && (await countAnswered(ports.ledger, crawl.id, enough)) === enough)
    return undefined;
  const names = named(hosts.map(({ origin, gaveUp }) => `${origin} (${gaveUp})`));
  return `It gave up on ${names} after an outage of ${settings.outageTimeout} s (OUTAGE_TIMEOUT), which cost ${counted(lost, 'request')}.`;
}

/** `pages` are the requests that ended well, redirects aside. */
function mostFailed({ settings }: BatchContext, stats: Stats, pages: number): string | undefined {
  const missing = MISSING.reduce((sum, status) => sum + (stats[`status/${status}`] ?? 0), 0);
  // The count of missing pages drifts up when work is repeated. That of errors is exact, and holds none of them.
  const failed = Math.max(stats.errors!, stats.failed! - missing);
  const tried = pages + stats.failed!;
  if (failed <= settings.maxFailedShare * tried) return undefined;
  const reasons = Object.keys(stats)
    .filter((name) => name.startsWith('failed/') && !MISSING.some((status) => name === `failed/http ${status}`))
    .sort((a, b) => stats[b]! - stats[a]!)
    .map((name) => name.slice('failed/'.length));
  const causes = reasons.length > 0 ? ` (${named(reasons)})` : '';
  return `${failed} of its ${counted(tried, 'request')} failed${causes}, and MAX_FAILED_SHARE is ${settings.maxFailedShare}.`;
}

/** Why a crawl's failed requests make it a failure as a whole, if they do. `stats` are those of its finish. */
export async function failureProblems(batch: BatchContext, stats: Stats, pages: number): Promise<string[]> {
  const problem = (await lostHosts(batch, stats)) ?? mostFailed(batch, stats, pages);
  const stack = batch.worker.privateHosts === 'seeded' ? '' : ' --stack NAME';
  return problem ? [`${problem} To fetch them again, run "dragline retry ${batch.crawl.id}${stack}".`] : [];
}
