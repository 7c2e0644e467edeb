import type { z } from 'zod';
import { InvalidItem, RequestRow, type Table, tablesOf } from '../../results/tables/tables.ts';
import { type Fields, isFilled } from '../../results/tables/values.ts';
import { type CrawlResults, visibleLines, visibleRows } from '../../results/tables/visible-rows.ts';

type RequestRecord = z.output<typeof RequestRow.schema> & { fetched_at: string };
export type Outcome = RequestRecord['outcome'];
export type Outcomes = Record<Outcome, number>;

export interface Host {
  requests: number;
  failed: number;
  bytes: number;
  /** How many downloads took each whole number of milliseconds. */
  readonly durations: Map<number, number>;
}

/** Like cases, and the first of them. */
export interface Cause {
  count: number;
  readonly url?: string;
  readonly detail?: string;
}

export interface TableFigures {
  readonly table: Table;
  readonly rows: number;
  /** By field, the rows in which it is neither missing nor empty. */
  readonly filled: ReadonlyMap<string, number>;
  readonly samples: readonly Fields[];
}

/** What a crawl's stored rows add up to. Unlike its counters, these are exact. */
export interface Figures {
  readonly outcomes: Outcomes;
  readonly statuses: Map<number, number>;
  readonly hosts: Map<string, Host>;
  readonly total: Host;
  /** By the tenth of a second, counted from 1970. */
  readonly timeline: Map<number, Outcomes>;
  readonly failures: Map<string, Cause>;
  readonly invalid: Map<string, Cause>;
  readonly tables: TableFigures[];
}

/** The timeline's finest step. */
export const TICK_MS = 100;
const SAMPLE_ROWS = 5;
/** Reasons can quote scraped text, so that each may be different. */
const MAX_CAUSES = 1000;

export const noOutcomes = (): Outcomes => ({ done: 0, skipped: 0, failed: 0 });
const newHost = (): Host => ({ requests: 0, failed: 0, bytes: 0, durations: new Map() });

function entry<K, V>(map: Map<K, V>, key: K, make: () => V): V {
  if (!map.has(key)) map.set(key, make());
  return map.get(key)!;
}

function increment<K>(counts: Map<K, number>, key: K): void {
  counts.set(key, (counts.get(key) ?? 0) + 1);
}

function addCause(causes: Map<string, Cause>, reason: string, url?: string, detail?: string): void {
  const key = causes.size < MAX_CAUSES || causes.has(reason) ? reason : 'other';
  entry(causes, key, () => ({ count: 0, url, detail })).count++;
}

function addRequest(figures: Figures, row: RequestRecord): void {
  const { url, outcome, status, duration_ms: durationMs } = row;
  if (outcome === 'failed') addCause(figures.failures, row.reason ?? 'unknown', url, row.error);
  // A row with no URL is the work of making requests, and not itself one.
  if (url === undefined) return;
  figures.outcomes[outcome]++;
  if (status !== undefined) increment(figures.statuses, status);
  const at = Date.parse(`${row.fetched_at.replace(' ', 'T')}Z`);
  entry(figures.timeline, Math.floor(at / TICK_MS), noOutcomes)[outcome]++;
  for (const host of [figures.total, entry(figures.hosts, URL.parse(url)?.host ?? url, newHost)]) {
    host.requests++;
    host.failed += Number(outcome === 'failed');
    host.bytes += row.bytes ?? 0;
    if (durationMs !== undefined) increment(host.durations, durationMs);
  }
}

async function measureTable(results: CrawlResults, table: Table): Promise<TableFigures> {
  const filled = new Map<string, number>();
  const samples: Fields[] = [];
  let rows = 0;
  for await (const page of visibleRows(results, table)) {
    rows += page.length;
    samples.push(...page.slice(0, SAMPLE_ROWS - samples.length));
    for (const row of page)
      for (const [name, value] of Object.entries(row)) if (isFilled(value)) increment(filled, name);
  }
  return { table, rows, filled, samples };
}

/** Reads every row of the crawl once. */
export async function readFigures(results: CrawlResults): Promise<Figures> {
  const figures: Figures = {
    outcomes: noOutcomes(),
    statuses: new Map(),
    hosts: new Map(),
    total: newHost(),
    timeline: new Map(),
    failures: new Map(),
    invalid: new Map(),
    tables: [],
  };
  const system = (name: string): Table => tablesOf([]).find((table) => table.name === name)!;
  for await (const lines of visibleLines(results, system(RequestRow.table))) {
    for (const line of lines) addRequest(figures, JSON.parse(line) as RequestRecord);
  }
  for await (const rows of visibleRows(results, system(InvalidItem.table))) {
    for (const { item, url, reason } of rows as z.output<typeof InvalidItem.schema>[]) {
      addCause(figures.invalid, `${item}: ${reason}`, url);
    }
  }
  for (const table of results.tables) figures.tables.push(await measureTable(results, table));
  return figures;
}

/** The time within which this share of a host's downloads ended. */
export function latencyMs({ durations }: Host, share: number): number | undefined {
  let left = share * [...durations.values()].reduce((sum, count) => sum + count, 0);
  return [...durations].sort(([a], [b]) => a - b).find(([, count]) => (left -= count) <= 0)?.[0];
}
