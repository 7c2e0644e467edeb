import { UsageError } from '../../base/errors.ts';
import type { Crawl } from '../../model/crawl.ts';
import { fingerprint } from '../../model/request/fingerprint.ts';
import type { Request } from '../../model/request/request.ts';
import type { Store } from '../../ports/store.ts';
import type { LocalPorts } from '../../runtime/local/ports.ts';
import { readRows } from '../../state/rows.ts';
import { findCrawl, withBackend } from '../backend/backend.ts';
import { targetOf } from '../backend/spider-files.ts';
import { resolveTarget, type Target } from '../input/target.ts';
import { prepareArchive } from './prepare.ts';

/** What a look at single pages needs to take them from a crawl's archive. */
export interface ArchivedVisit {
  /** The visit's own, with a store that also reads the crawl's. Nothing is written there. */
  readonly ports: LocalPorts;
  readonly target: Target;
  readonly crawl: Pick<Crawl, 'args' | 'settings'>;
  /** The request that the crawl made for a URL, while its working state lasts. */
  requestFor(this: void, url: string): Promise<Request | undefined>;
}

/** A stack's spider need not be in this folder, and `fetch` and `shell` can do without it. */
async function firstThatLoads(typed: string): Promise<Target> {
  try {
    return await resolveTarget(typed);
  } catch (error) {
    if (error instanceof UsageError && error.message.startsWith('Unknown spider')) return resolveTarget('site');
    throw error;
  }
}

/** With no `spider`, it acts as the crawl's own did, with that crawl's arguments and settings. */
export function withArchivedVisit<T>(
  ports: LocalPorts,
  { archive, stack, spider }: { archive: string; stack?: string; spider?: string },
  act: (visit: ArchivedVisit) => Promise<T>,
): Promise<T> {
  return withBackend(stack, async (backend) => {
    const { ledger, store: theirs } = backend.ports;
    const crawl = await findCrawl(backend, archive);
    const owner = await prepareArchive(backend, crawl, ports.store);
    const get: Store['get'] = async (...args) => (await ports.store.get(...args)) ?? theirs.get(...args);
    const target = await (spider === undefined ? firstThatLoads(await targetOf(ledger, crawl)) : resolveTarget(spider));
    const isSame = target.spider.name === crawl.spider;
    return act({
      ports: { ...ports, store: { ...ports.store, get } },
      target,
      crawl: {
        args: isSame ? crawl.args : {},
        settings: { ...crawl.settings, replay: owner.id, replayDownloadMissing: false },
      },
      async requestFor(url) {
        const [row] = isSame ? (await readRows(ledger, crawl.id, [fingerprint({ url })])).values() : [];
        return row?.job.kind === 'page' ? row.job.request : undefined;
      },
    });
  });
}
