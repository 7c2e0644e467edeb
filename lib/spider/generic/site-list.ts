// What the argument `list` makes of the built-in spider: it reads one listing, page by page.
import { sha1 } from '../../base/hash.ts';
import { siteOf } from '../../content/links/resolver.ts';
import { contentTools } from '../../content/on-demand/load.ts';
import { nodesOf } from '../../content/select/selection.ts';
import { RecordRow } from '../../model/document.ts';
import { createRequest } from '../../model/request/request.ts';
import { sessionIdRemover } from '../../model/web/session-ids.ts';
import { withoutTracking } from '../../model/web/tracking.ts';
import type { SpiderContext } from '../context.ts';
import type { Output } from '../middleware.ts';
import type { Response } from '../response/response.ts';

/** A listing is known by its first page, however that was numbered. */
function listingAt(url: string): string {
  return url.replace(/(?<=[?&])page=\d+(?:&|$)|(?<=\/)page\/\d+\/?(?=$|\?)/, '').replace(/[?&]$/, '');
}

const textOf = (value: unknown): string | undefined => (typeof value === 'string' ? value : undefined);

/** A page hands on the ids of this many records, each as a hash of the id and one of the record. */
const EARLIER_RECORDS = 1000;
const HASH_LENGTH = 6;
/** Many sites answer any page past the last with the last, and offer yet another. */
const MOST_REPEATS = 3;
const shortHash = (text: string): string => Buffer.from(sha1(text), 'hex').toString('base64url').slice(0, HASH_LENGTH);

/**
 * A record is known by its link, or else by its values. Rows with one id become one, so an id is not given to a record
 * if another has it, here or on an earlier page: an author's link may stand once on each page, beside other quotations.
 */
function identify(links: readonly (string | null)[], filled: readonly Record<string, string>[], earlier = '') {
  const entries = earlier.match(new RegExp(`.{${2 * HASH_LENGTH}}`, 'g')) ?? [];
  const owners = new Map(entries.map((entry) => [entry.slice(0, HASH_LENGTH), entry.slice(HASH_LENGTH)]));
  const uses = new Map<string | null, number>();
  for (const link of links) uses.set(link, (uses.get(link) ?? 0) + 1);
  const copies = new Map<string, number>();
  const ids = links.map((link, at) => {
    const values = Object.values(filled[at]!);
    const content = JSON.stringify([link, ...values]);
    // Equal rows with no link, such as two payments, are two. With one they are a record that is shown twice.
    const copy = link === null ? (copies.get(content) ?? 0) : 0;
    copies.set(content, copy + 1);
    const record = shortHash(`${content} ${copy}`);
    const last = sha1(`${content} ${copy}`);
    const choices = [
      ...(link !== null && uses.get(link) === 1 ? [link] : []),
      sha1(JSON.stringify([link, ...values.sort()])),
    ];
    const id = choices.find((each) => (owners.get(shortHash(each)) ?? record) === record) ?? last;
    owners.set(shortHash(id), record);
    return id;
  });
  return { ids, earlier: [...owners].slice(-EARLIER_RECORDS).flat().join('') };
}

/** A row for each record of the page, and a request for the next page. */
export function* readListing(response: Response, { log, settings }: SpiderContext): Generator<Output> {
  const { meta, url } = response;
  const withoutSessionId = sessionIdRemover(settings.dupefilterSessionParams);
  const listing = textOf(meta.listing) ?? listingAt(withoutTracking(url, withoutSessionId));
  // Later pages are searched for the first page's list, so that a last page with one record or none gives no other list.
  const read = (like?: string) => contentTools().readList(nodesOf(response.selector)[0]!, like);
  const next = response.nextPage();
  const known = read(textOf(meta.shape));
  // A page that leads on is within the listing, whose first page may have a layout of its own.
  const { records, filled, shape } = known.records.length === 0 && next !== null ? read() : known;
  if (records.length === 0)
    return log.warning(
      `No list was found at ${url}.${response.rendered ? '' : ' If a script fills it, add --render.'}`,
    );
  const links = records.map((record) => record.url && withoutTracking(record.url, withoutSessionId));
  const { ids, earlier } = identify(links, filled, textOf(meta.earlier));
  const repeats = earlier === meta.earlier ? Number(meta.repeats) + 1 : 0;
  for (const [at, id] of repeats > 0 ? [] : ids.entries())
    yield RecordRow({ listing, id, url: links[at]!, fields: filled[at]! });

  if (next !== null && repeats < MOST_REPEATS && siteOf(next) === siteOf(new URL(url).href))
    yield createRequest(withoutTracking(next), 'parse', { meta: { listing, shape, earlier, repeats } });
}
