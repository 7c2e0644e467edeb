import { UsageError } from '../../base/errors.ts';
import { buildIndex } from '../../download/archive/build-index.ts';
import { hasFinalIndex } from '../../download/archive/record-index.ts';
import type { Crawl } from '../../model/crawl.ts';
import type { Store } from '../../ports/store.ts';
import { readCrawl } from '../../state/crawls.ts';
import { type Backend, findCrawl } from '../backend/backend.ts';

/**
 * Readies the archive that holds a crawl's pages, and gives the crawl that owns it. For a reparse that is the crawl which
 * it replayed, whose archive also has the pages that it did not reach. An index that has to be made goes to `indexStore`.
 */
export async function prepareArchive(backend: Backend, crawl: Crawl, indexStore?: Store): Promise<Crawl> {
  const { ledger, store, clock } = backend.ports;
  const { replay, replayDownloadMissing } = crawl.settings;
  const owner = typeof replay === 'string' && !replayDownloadMissing ? await findCrawl(backend, replay) : crawl;
  if (await hasFinalIndex(store, owner.id)) return owner;
  const retried = await Promise.all((owner.retryOf ?? []).map((id) => readCrawl(ledger, id)));
  const crawls = [owner, ...retried.filter((one) => one !== undefined)] as const;
  if (await buildIndex(store, { store: indexStore ?? store, clock }, crawls)) return owner;
  throw new UsageError(
    `Crawl ${owner.id} has no archive. Only a crawl that is run with -s ARCHIVE=true keeps its pages.`,
  );
}
