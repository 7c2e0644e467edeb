import { formatTable } from './table.ts';
import { formatTime } from './wording.ts';

/** How one host is doing in one crawl. */
export interface HostStatus {
  readonly host: string;
  /** Requests that have been downloaded or have failed. */
  readonly fetched: number;
  /** Those a second: lately, or over the whole of a crawl that has finished. */
  readonly rate: number;
  /** Requests that have yet to be. */
  readonly backlog: number;
  /** Whether those three come from a sample. */
  readonly estimated: boolean;
  /** Times that it asked for a pause or had an outage. */
  readonly pauses: number;
  readonly pausedUntil: string | null;
  readonly outage: { readonly since: string; readonly cause: string; readonly givenUp: boolean } | null;
}

function condition({ outage, pausedUntil }: HostStatus): string {
  if (outage)
    return `${outage.givenUp ? 'given up, ' : ''}down since ${formatTime(Date.parse(outage.since))} (${outage.cause})`;
  return pausedUntil ? `paused until ${formatTime(Date.parse(pausedUntil))}` : '';
}

export function hostsText(hosts: readonly HostStatus[]): string {
  if (hosts.length === 0) return '';
  const rows = hosts.map((one) => [one.host, one.fetched, `${one.rate}/s`, one.backlog, one.pauses, condition(one)]);
  const table = formatTable([['Host', 'Fetched', 'Rate', 'Backlog', 'Pauses', ''], ...rows]);
  return hosts[0]!.estimated ? `${table}\nFetched, rate and backlog are estimated from a sample.` : table;
}
