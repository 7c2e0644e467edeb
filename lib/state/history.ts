import type { Crawl } from '../model/crawl.ts';
import type { Key, Ledger } from '../ports/ledger.ts';
import type { Ports } from '../ports/ports.ts';
import { readEntry, updateEntry } from './entries.ts';

/** What a crawl that went well found: items stored or unchanged, in all and by table. */
export interface Found {
  readonly scope: string;
  readonly items: number;
  readonly tables?: Readonly<Record<string, number>>;
}

/** What is kept of a spider from crawl to crawl, besides its pages. */
export interface History {
  /** The latest first. */
  readonly recent: readonly Found[];
  /** Whether its crawls from before changes were tracked have been applied to its current rows. */
  readonly isCaughtUp?: boolean;
}

/** The crawls that say what is usual for a scope, and how many are kept for all scopes. */
const USUAL_OF = 7;
const MAX_RECENT = 200;

export const historyKey = (spider: string): Key => ({ partition: 'histories', sort: spider });

/** A crawl that failed, was stopped or retried another says nothing of what is usual. */
export function withCrawl(history: History | undefined, { finish, retryOf }: Crawl, scope: string): History {
  const { reason, problems, stats, found: tables } = finish!;
  const recent = history?.recent ?? [];
  if (problems.length > 0 || reason === 'stopped' || retryOf) return { recent };
  const [alike, others] = [
    recent.filter((each) => each.scope === scope),
    recent.filter((each) => each.scope !== scope),
  ];
  const found = { scope, items: (stats.items ?? 0) + (stats.items_unchanged ?? 0), tables };
  return { recent: [found, ...alike.slice(0, USUAL_OF - 1), ...others].slice(0, MAX_RECENT) };
}

export async function readRecent(ledger: Ledger, spider: string, scope: string): Promise<Found[]> {
  return (
    (await readEntry<History>(ledger, historyKey(spider)))?.value.recent.filter((each) => each.scope === scope) ?? []
  );
}

export async function forgetUsual(ports: Pick<Ports, 'ledger' | 'clock'>, spider: string): Promise<void> {
  await updateEntry<History>(ports, historyKey(spider), (history) => history && { ...history, recent: [] });
}
