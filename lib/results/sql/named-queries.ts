import { type CrawlPlace, dayOf } from '../files/names.ts';
import { type Table, trackedTables } from '../tables/tables.ts';
import { quotedColumn, quoteName, quoteText } from './dialects.ts';
import { changesView, LATEST } from './relations.ts';

/** A query about one crawl. Its SQL runs unchanged in Athena and DuckDB. */
export interface NamedQuery {
  readonly name: string;
  readonly description: string;
  /** For the last crawl to have finished. */
  readonly sql: string;
  /** The table whose changes it gives, if it does. */
  readonly table?: Table;
  /** With the day and id spelt out, Athena opens no other day's files. `hasLinks` says that the crawl had RECORD_LINKS. */
  of(crawl: CrawlPlace & { readonly hasLinks?: boolean }): string;
}

/** `sql` makes the query from the condition that picks the crawl's rows. */
function named(
  name: string,
  description: string,
  sql: (isOfCrawl: string, hasLinks: boolean) => string,
  table?: Table,
): NamedQuery {
  const among = table ? ` WHERE spider IN (${table.spiders.map(quoteText).join(', ')})` : '';
  const latest = (column: string): string =>
    `${column} = (SELECT max_by(${column}, started_at || crawl_id) FROM ${LATEST.name}${among})`;
  const isLatest = `\n  -- For another crawl, put its day and id in place of these subqueries.\n  ${latest('crawl_day')}\n  AND ${latest('crawl_id')}`;
  return {
    name,
    description,
    table,
    sql: sql(isLatest, true),
    of: ({ id, startedAt, hasLinks = true }) =>
      sql(`crawl_day = ${quoteText(dayOf(startedAt))} AND crawl_id = ${quoteText(id)}`, hasLinks),
  };
}

const FAILURES = named(
  'failures_by_cause',
  "The latest crawl's failed requests, counted by cause, with an example of each.",
  (isOfCrawl) => `SELECT reason, count(*) AS requests, min(url) AS example_url, min_by(error, url) AS example_error
FROM requests
WHERE outcome = 'failed' AND ${isOfCrawl}
GROUP BY reason
ORDER BY 2 DESC, 1`,
);

/** A link may lead to the broken URL by way of a redirect, whose own link is its target. */
const EVERY_REFERRER = `,
links AS (SELECT request_id, url AS source, location, target FROM crawled CROSS JOIN UNNEST(links) AS t (target))
SELECT url, status, reason, referrer FROM broken
UNION
SELECT url, status, reason, coalesce(before.source, last.source)
FROM broken
JOIN links AS last ON last.target = broken.request_id
LEFT JOIN links AS before ON before.target = CASE WHEN last.location IS NOT NULL THEN last.request_id END
WHERE last.location IS NULL OR before.source IS NOT NULL`;

const BROKEN_LINKS = named(
  'broken_links',
  "The latest crawl's URLs that gave an HTTP error or no answer, each with the page where it was first found, or with RECORD_LINKS every page that links to it.",
  (isOfCrawl, hasLinks) => `WITH crawled AS (SELECT * FROM requests WHERE ${isOfCrawl}),
broken AS (
  SELECT request_id, url, status, reason, referrer FROM crawled
  WHERE url IS NOT NULL AND (status >= 400 OR (outcome = 'failed' AND status IS NULL))
)${hasLinks ? EVERY_REFERRER : '\nSELECT url, status, reason, referrer FROM broken'}
ORDER BY 4, 1`,
);

function changes(table: Table, stem: string, isViewThere: boolean): NamedQuery {
  const view = changesView(table, stem);
  const shown = view.columns.slice(0, table.columns.length + 2);
  const from = isViewThere ? quoteName(view.name) : `(${view.sql('trino')})`;
  // Sorting by the first plain column puts the two forms of a changed row side by side.
  const key = table.columns.findIndex(({ type }) => type.kind !== 'array' && type.kind !== 'object');
  return named(
    view.name,
    `The rows that the latest crawl removed from ${stem}_current and added to it. A changed row is one of each, with is_update.`,
    (isOfCrawl) => `SELECT ${shown.map(quotedColumn).join(', ')}
FROM ${from}
WHERE ${isOfCrawl}
ORDER BY ${key < 0 ? '' : `${key + 2}, `}1 DESC`,
    table,
  );
}

/** The queries that ship with these tables. */
export function namedQueries(tables: readonly Table[]): NamedQuery[] {
  const taken = new Set(tables.map(({ name }) => name));
  const ofTables = trackedTables(tables).map(({ name, table }) => changes(table, name, !taken.has(`${name}_changes`)));
  return [FAILURES, BROKEN_LINKS, ...ofTables];
}
