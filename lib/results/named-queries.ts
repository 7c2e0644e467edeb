import { quotedColumn, quoteName } from './sql.ts';
import type { Table } from './tables.ts';

/** Its SQL runs unchanged in Athena and DuckDB. */
export interface NamedQuery {
  readonly name: string;
  readonly description: string;
  readonly sql: string;
}

const LATEST_CRAWL = `-- For another crawl, put its id in place of this subquery.
  (SELECT crawl_id FROM requests GROUP BY crawl_id ORDER BY min(fetched_at) DESC LIMIT 1)`;

const FAILURES: NamedQuery = {
  name: 'failures_by_cause',
  description: "The latest crawl's failed requests, counted by cause, with an example of each.",
  sql: `SELECT reason, count(*) AS requests, min(url) AS example_url, min_by(error, url) AS example_error
FROM requests
WHERE outcome = 'failed' AND crawl_id =
  ${LATEST_CRAWL}
GROUP BY reason
ORDER BY 2 DESC, 1`,
};

const BROKEN_LINKS: NamedQuery = {
  name: 'broken_links',
  description:
    "The latest crawl's URLs that gave an HTTP error or no answer, each with the page where it was first found.",
  sql: `SELECT url, status, reason, referrer
FROM requests
WHERE url IS NOT NULL AND (status >= 400 OR (outcome = 'failed' AND status IS NULL)) AND crawl_id =
  ${LATEST_CRAWL}
ORDER BY referrer, url`,
};

/** Whether a crawl began at its start, and no page of it failed, was cut off by a stop, or had its items held back. */
const IS_WHOLE = `bool_or(depth = 0) AND NOT bool_or(
    (outcome = 'failed' AND coalesce(status, 0) NOT IN (404, 410))
    OR coalesce(reason, '') IN ('stopped', 'remembered', 'unchanged')
    OR coalesce(reason, '') LIKE 'closespider%'
  )`;

function changes({ name, columns }: Table): NamedQuery {
  const [table, fields] = [quoteName(name), columns.map(quotedColumn).join(', ')];
  const crawlOf = (age: number): string => `(SELECT crawl_id FROM "crawls compared" WHERE age = ${age})`;
  const rowsOf = (age: number): string => `SELECT ${fields} FROM ${table} WHERE crawl_id = ${crawlOf(age)}`;
  // Sorting by the first plain column puts the two forms of a changed row side by side.
  const key = columns.findIndex(({ type }) => type.kind !== 'array' && type.kind !== 'object');
  return {
    name: `${name}_changes`,
    description: `The rows of ${name} that differ between its two latest crawls. A changed row is removed, then added. If the newer crawl was partial, a missing row is unseen and not removed.`,
    sql: `WITH "crawls compared" (crawl_id, age) AS (
  -- For other crawls, put here: VALUES ('newer id', 1), ('older id', 2)
  SELECT crawl_id, row_number() OVER (ORDER BY min(fetched_at) DESC) FROM ${table} GROUP BY crawl_id
),
"newer rows" AS (${rowsOf(1)}),
"older rows" AS (${rowsOf(2)}),
"missing as" AS (
  SELECT CASE WHEN ${IS_WHOLE} THEN 'removed' ELSE 'unseen' END AS row_change
  FROM requests WHERE crawl_id = ${crawlOf(1)}
)
SELECT * FROM "missing as" CROSS JOIN (SELECT * FROM "older rows" EXCEPT SELECT * FROM "newer rows")
UNION ALL
SELECT 'added', * FROM (SELECT * FROM "newer rows" EXCEPT SELECT * FROM "older rows")
ORDER BY ${key < 0 ? '' : `${key + 2}, `}1 DESC`,
  };
}

/** The queries that ship with these tables. */
export function namedQueries(tables: readonly Table[]): NamedQuery[] {
  return [FAILURES, BROKEN_LINKS, ...tables.filter(({ spiders }) => spiders.length > 0).map(changes)];
}
