import { Cache } from '../../base/collections.ts';
import type { Job } from '../../model/jobs.ts';
import type { Request } from '../../model/request/request.ts';
import type { CrawlContext } from '../../worker/context.ts';
import { sessionIdRemoverOf } from './children.ts';

const REMEMBERED_LINKS = 10_000;

/** Whether nothing but its URL decides which job a request is. */
function isBare(request: object): request is Request {
  for (const key in request) if (key !== 'url' && key !== 'callback' && key !== 'followRules') return false;
  return true;
}

/** Most of a page's links are those of the pages before it. They are dropped by their URL, before a job is made of them. */
export function seenLinksOf(ctx: CrawlContext) {
  const { spider, settings } = ctx;
  // These need the job of every link.
  const isOff = spider.fingerprint !== undefined || settings.recordLinks || settings.dupefilterDebug;
  const withoutSessionId = ctx.once(sessionIdRemoverOf);
  const owners = new Cache<string>(REMEMBERED_LINKS);
  return {
    /** `claims` has the owner of each job that is known to be claimed. */
    note(jobs: readonly Job[], claims: Cache<string>): void {
      for (const job of isOff ? [] : jobs) {
        // A redirect's target may have another id than a link to it.
        if (job.kind !== 'page' || job.chain || !isBare(job.request)) continue;
        const [{ url }, owner] = [job.request, claims.get(job.id)];
        if (owner !== undefined && withoutSessionId(url) === url) owners.set(url, owner);
      }
    },
    /** A page that is parsed again must still send the requests that it has claimed. */
    isClaimed(link: object, parent: string): boolean {
      return (owners.get((link as Request).url) ?? parent) !== parent && isBare(link);
    },
  };
}
