import type { IndexEntry, RecordPlace } from '../../model/archive.ts';
import type { Crawl } from '../../model/crawl.ts';
import { withoutLogin } from '../../model/request/credentials.ts';
import { urlProblem } from '../../model/web/url.ts';
import type { Ports } from '../../ports/ports.ts';
import type { Store } from '../../ports/store.ts';
import type { CrawlPlace } from '../../results/files/names.ts';
import { tablesOf } from '../../results/tables/tables.ts';
import { visibleLines } from '../../results/tables/visible-rows.ts';
import { readAliases } from './aliases.ts';
import { writeIndex } from './record-index.ts';
import { wireKey } from './replay.ts';

/** The parts of a stored row of `requests` that say where its page is. */
interface RequestLine {
  readonly request_id: string;
  readonly fetched_at: string;
  readonly url?: string;
  readonly method?: string;
  readonly status?: number;
  readonly outcome: string;
  readonly reason?: string;
  readonly warc_filename?: string;
  readonly warc_record_offset?: number;
  readonly warc_record_length?: number;
}

/** A crawl's rows of `requests`, each with the place of its record if it has one. */
export async function* recordedRequests(
  store: Store,
  crawl: CrawlPlace,
): AsyncGenerator<RequestLine & { record?: RecordPlace }> {
  const table = tablesOf([]).find(({ name }) => name === 'requests')!;
  for await (const lines of visibleLines({ store, crawl, tables: [table] }, table)) {
    for (const line of lines) {
      const row = JSON.parse(line) as RequestLine;
      const { warc_filename: key, warc_record_offset: offset, warc_record_length: length } = row;
      yield key ? { ...row, record: { key, offset: offset!, length: length! } } : row;
    }
  }
}

/**
 * Indexes the archive of the first of `crawls`, with those of the crawls that it retried, and says whether it has any
 * record. It goes by the rows of `requests`, so of a page that was fetched twice it takes the copy whose items are shown.
 */
export async function buildIndex(
  from: Store,
  to: Pick<Ports, 'store' | 'clock'>,
  crawls: readonly [Crawl, ...Crawl[]],
): Promise<boolean> {
  const entries = new Map<string, IndexEntry>();
  let hasRecords = false;
  for (const crawl of crawls.toReversed()) {
    for await (const { request_id: id, fetched_at, url, method, status, reason, record } of recordedRequests(
      from,
      crawl,
    )) {
      const isForbidden = reason === 'robots.txt' || undefined;
      const isUnchanged = reason === 'unchanged' && status === 304;
      if (isUnchanged || !(record || isForbidden || reason === 'already stored')) continue;
      const entry = { at: Date.parse(`${fetched_at.replace(' ', 'T')}Z`), record, isForbidden };
      hasRecords ||= record !== undefined;
      entries.set(id, entry);
      if (method !== 'GET' || urlProblem(url!)) continue;
      // For a request whose id is not its fingerprint, or will not be the same again, as when its URL had a password.
      const key = wireKey(method, withoutLogin(url!));
      if (!entries.get(key)?.record) entries.set(key, entry);
    }
    for (const [alias, job] of await readAliases(from, crawl.id)) {
      const entry = entries.get(job);
      if (entry) entries.set(alias, entry);
    }
  }
  if (!hasRecords) return false;
  const [{ id, finish }] = crawls;
  await writeIndex(to, id, entries, { isFinal: finish !== undefined, isImported: false });
  return true;
}
