// What the argument `list` makes of the built-in spider: it reads one listing, page by page.
import { sha1 } from '../../base/hash.ts';
import { siteOf } from '../../content/links/resolver.ts';
import { contentTools } from '../../content/on-demand/load.ts';
import { nodesOf } from '../../content/select/selection.ts';
import { RecordRow } from '../../model/document.ts';
import { createRequest } from '../../model/request/request.ts';
import type { Log } from '../context.ts';
import type { Output } from '../middleware.ts';
import type { Response } from '../response/response.ts';

/** A listing is known by its first page, however that was numbered. */
function listingAt(url: string): string {
  return url.replace(/(?<=[?&])page=\d+(?:&|$)|(?<=\/)page\/\d+\/?(?=$|\?)/, '').replace(/[?&]$/, '');
}

const textOf = (value: unknown): string | undefined => (typeof value === 'string' ? value : undefined);

/** A row for each record of the page, and a request for the next page. */
export function* readListing(response: Response, log: Log): Generator<Output> {
  const { meta, url } = response;
  const listing = textOf(meta.listing) ?? listingAt(url);
  // Later pages are searched for the first page's list, so that a last page with one record or none gives no other list.
  const read = (like?: string) => contentTools().readList(nodesOf(response.selector)[0]!, like);
  const next = response.nextPage();
  const known = read(textOf(meta.shape));
  // A page that leads on is within the listing, whose first page may have a layout of its own.
  const { records, shape } = known.records.length === 0 && next !== null ? read() : known;
  if (records.length === 0) return log.warning(`No list was found at ${url}. If a script fills it, add --render.`);
  const links = new Map<string | null, number>();
  for (const record of records) links.set(record.url, (links.get(record.url) ?? 0) + 1);
  for (const { url: link, ...values } of records) {
    // A field that only other records have must not make this one look changed.
    const fields = Object.fromEntries(
      Object.entries(values).filter((field): field is [string, string] => field[1] !== null),
    );
    const id =
      link !== null && links.get(link) === 1 ? link : sha1(JSON.stringify([link, ...Object.values(fields).sort()]));
    yield RecordRow({ listing, id, url: link, fields });
  }

  if (next !== null && siteOf(next) === siteOf(new URL(url).href))
    yield createRequest(next, 'parse', { meta: { listing, shape } });
}
