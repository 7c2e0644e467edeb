import {
  type Content,
  type Features,
  isRated,
  listing,
  type Row,
  type Shop,
  sitemap,
  type Table,
  TABLES,
} from './shop.ts';

// What can be known of the shop, from what it answered to the crawls that were published. It shares no code with lib/.

export type Rows = Record<Table, Row[]>;

export interface Visit {
  /** A count of the server's answers, which orders them. */
  readonly at: number;
  readonly status: number;
  /** Absent if it failed or is gone. */
  readonly content?: Content;
  /** Its row went to its twin. */
  readonly isDuplicate?: boolean;
}

/** A crawl, with those that it retries. */
export interface Run {
  readonly genre: string;
  readonly startedAt: number;
  readonly visits: ReadonlyMap<string, Visit>;
  readonly isCut: boolean;
  /** Part of it, or a later crawl, was published before, so what it misses has been counted. */
  readonly isCounted?: boolean;
}

interface Known extends Row {
  readonly table: Table;
  readonly at: number;
  /** Absent while its page gives it. */
  misses?: number;
}

interface Page {
  at: number;
  content?: Content;
  rows: Known[];
  /** By genre, the page that led to it, and when. */
  readonly reached: Map<string, { via?: string; at: number; misses?: number }>;
}

/** Of a crawl that is published, every redirect leads to a page that fails. */
const hasFailed = (visit?: Visit) => visit !== undefined && (visit.status >= 500 || visit.status === 302);
const hasInvalid = ({ content }: Visit) => TABLES.some((table) => content?.[table]?.some(({ price }) => price === -1));
export const isTroubled = ({ visits }: Run) => [...visits.values()].some((one) => hasFailed(one) || hasInvalid(one));

function rowsOf(features: Features, content: Content | undefined, rate = 1) {
  return TABLES.flatMap((table) =>
    (content?.[table] ?? [])
      .filter(({ price }) => price !== -1)
      .map(({ sku, price }) => ({ table, sku, price: price && price * (isRated(features, table) ? rate : 1) })),
  );
}

/** Of the rows of one key, the last is shown. */
function shown(rows: readonly (Row & { table: Table })[], isOneAKey: (table: Table) => boolean): Rows {
  const of = (table: Table) => {
    const own = rows.filter((row) => row.table === table).map(({ sku, price }) => ({ sku, price }));
    return isOneAKey(table) ? [...new Map(own.map((row) => [row.sku, row])).values()] : own;
  };
  return { offers: of('offers'), goods: of('goods') };
}

/** What a genre of the shop has at this moment, read off its pages with no crawler. */
export function truthOf(shop: Shop, genre: string): Rows {
  const { features } = shop;
  const paths = new Set([listing(genre), ...(features.sitemap ? [sitemap(genre)] : [])]);
  for (const path of paths) for (const link of shop.answer(path).content?.links ?? []) paths.add(link);
  paths.delete('/beyond');
  const { rate } = shop.answer(listing(genre)).content!;
  const rows = [...paths].flatMap((path) => rowsOf(features, shop.answer(path).content, rate));
  return shown(rows, (table) => features.keys || (table === 'goods' && features.twins === 'dropped'));
}

export class Model {
  readonly pages = new Map<string, Page>();
  readonly #features: Features;

  constructor(features: Features) {
    this.#features = features;
  }

  /** The current rows, of all genres or of one. */
  rows(genre?: string): Rows {
    const pages = [...this.pages.values()].filter(({ reached }) => !genre || reached.has(genre));
    const rows = pages.flatMap((page) => page.rows).sort((a, b) => a.at - b.at);
    return shown(rows, () => this.#features.keys);
  }

  /** The offers of a genre that are not waiting for their last miss, as the guards count them. */
  offersOnShow(genre: string): number {
    const rows = [...this.pages.values()].flatMap(({ reached, rows }) => (reached.has(genre) ? rows : []));
    return new Set(rows.filter(({ table, misses }) => table === 'offers' && !misses).map(({ sku }) => sku)).size;
  }

  publish(run: Run) {
    const { genre, visits, isCut } = run;
    const isUnsure = isTroubled(run);
    const { rate } = visits.get(listing(genre))?.content ?? {};
    const linkedFrom = (path: string) =>
      [...visits].find(([from, { content }]) => from !== path && content?.links?.includes(path))?.[0];
    /** A row that was not found may have moved to a page that failed, or that a limit cut off. */
    const outlastsMiss = (row: { misses?: number }) => {
      row.misses = (row.misses ?? 0) + Number(!isCut && !run.isCounted);
      return isCut || (isUnsure && row.misses < 3);
    };
    const isHidden = (path: string): boolean => {
      if (visits.has(path)) return hasFailed(visits.get(path));
      const via = this.pages.get(path)?.reached.get(genre)?.via;
      // Only DEPTH_LIMIT keeps a whole crawl from a page that is linked.
      return linkedFrom(path) !== undefined || (via !== undefined && isHidden(via));
    };

    const missed = [...this.pages].filter(
      ([path, { reached }]) =>
        !isCut && !visits.has(path) && (reached.get(genre)?.at ?? Infinity) < run.startedAt && !isHidden(path),
    );
    for (const [, page] of missed) {
      if (page.reached.size === 1) page.rows = page.rows.filter(outlastsMiss);
      if (!outlastsMiss(page.reached.get(genre)!)) page.reached.delete(genre);
      if (page.reached.size === 0) page.rows = [];
    }

    const found = new Set<string>();
    for (const [path, visit] of visits) {
      const { at, content, isDuplicate } = visit;
      const page: Page = this.pages.get(path) ?? { at: 0, rows: [], reached: new Map() };
      this.pages.set(path, page);
      if ((page.reached.get(genre)?.at ?? 0) < at) page.reached.set(genre, { via: linkedFrom(path), at });
      if (hasFailed(visit) || page.at > at) continue;
      const given = isDuplicate ? [] : rowsOf(this.#features, content, rate);
      const isRecognised = this.#features.keys || (hasInvalid(visit) && given.length === 0);
      const lost = page.rows.filter(({ sku }) => isRecognised && !given.some((row) => row.sku === sku));
      const isOnlyRowGone = !content && page.rows.length === 1;
      const kept = isOnlyRowGone
        ? []
        : hasInvalid(visit)
          ? lost.map((row) => ({ ...row, misses: row.misses || 1 }))
          : lost.filter(outlastsMiss);
      // A page with an invalid item is not remembered, so a later skip stands for what it had before.
      if (!hasInvalid(visit)) page.content = content;
      Object.assign(page, { at, rows: [...kept, ...given.map((row) => ({ ...row, at }))] });
      for (const { table, sku } of this.#features.keys ? given : []) found.add(table + sku);
    }
    // Of twins that `dropDuplicates` tells apart, one that this crawl got takes the place of one that it did not.
    const won = [...visits.values()].flatMap(({ content, isDuplicate }) => (isDuplicate ? [] : (content?.goods ?? [])));
    for (const page of this.#features.twins === 'dropped' && !this.#features.keys ? this.pages.values() : [])
      if (page.at < run.startedAt && page.reached.has(genre))
        page.rows = page.rows.filter(({ table, sku }) => table !== 'goods' || !won.some((row) => row.sku === sku));
    // A row that was missing has turned up on another page.
    for (const page of this.pages.values())
      page.rows = page.rows.filter(({ table, sku, misses }) => misses === undefined || !found.has(table + sku));
  }
}
