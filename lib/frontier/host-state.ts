import type { Key, Ledger } from '../ports/ledger.ts';
import type { Ports } from '../ports/ports.ts';
import { readEntry, updateEntry } from '../state/entries.ts';
import { crawlPartition } from '../state/partitions.ts';

/** When a host may next be asked. Times are epoch milliseconds. */
export interface Pace {
  /** When the last request was sent. */
  lastAt: number;
  /** When the delay that its sender keeps runs out. */
  nextAt: number;
  pausedUntil: number;
  /** Pauses since the last ordinary answer. */
  pauses: number;
  autoDelayMs?: number;
}

/** One that holds a host, or a lane of it. */
export interface Holder {
  readonly id: string;
  /** The most downloads that it has under way. */
  readonly slots: number;
  /** The concurrency and the lanes (by default one) that its crawl allows the host. They bind the other holders too. */
  readonly limit: number;
  readonly lanes?: number;
  /** It is void after this, unless renewed. */
  readonly until: number;
  /** When it will stop starting downloads. Absent once it has. */
  readonly endsAt?: number;
  /** The parked entries that it has in hand. */
  readonly holds: readonly string[];
}

/** A host's entry in the ledger, shared by all workers and crawls. */
export interface HostState {
  readonly pace: Readonly<Pace>;
  readonly leases: readonly Holder[];
  /** Those that were refused a lease, in the order that they get one. */
  readonly line: readonly string[];
  /** When a lease last gave up slots. */
  readonly freedAt: number;
}

export const UNUSED: HostState = {
  pace: { lastAt: 0, nextAt: 0, pausedUntil: 0, pauses: 0 },
  leases: [],
  line: [],
  freedAt: 0,
};

/** Longer than any pause or delay. */
const KEPT_MS = 7 * 86_400_000;

/** Each host has a partition of its own, as a busy one's entry is written often. */
function hostKey(host: string): Key {
  return { partition: `#host ${host}`, sort: 'gate' };
}

export async function readHost(ledger: Ledger, host: string): Promise<HostState> {
  return (await readEntry<HostState>(ledger, hostKey(host)))?.value ?? UNUSED;
}

/** Gives the state that stands afterwards. `change` gives undefined to leave it alone, and may run more than once. */
export async function updateHost(
  ports: Pick<Ports, 'ledger' | 'clock'>,
  host: string,
  change: (state: HostState) => HostState | undefined,
): Promise<HostState> {
  const expiresAt = ports.clock.now() + KEPT_MS;
  return (await updateEntry<HostState>(ports, hostKey(host), (state) => change(state ?? UNUSED), expiresAt)) ?? UNUSED;
}

function pausesKey(crawl: string, host: string): Key {
  return { partition: crawlPartition(crawl, 'pauses'), sort: host };
}

/** The count is only shown, so a failure to write it is let pass. */
export async function countPause(ledger: Ledger, crawl: string, host: string): Promise<void> {
  await ledger.add(pausesKey(crawl, host), { pauses: 1 }).catch(() => {});
}

/** How often each host has asked this crawl for a pause. */
export async function readPauseCounts(ledger: Ledger, crawl: string, hosts: readonly string[]): Promise<number[]> {
  const entries = await ledger.get<{ pauses: number }>(hosts.map((host) => pausesKey(crawl, host)));
  return entries.map((entry) => entry?.value.pauses ?? 0);
}

/** The earliest start for a sender that keeps this delay. */
export function freeAt({ lastAt, nextAt, pausedUntil }: Readonly<Pace>, delayMs = 0): number {
  return Math.max(lastAt + delayMs, nextAt, pausedUntil);
}

/** The stricter of two views of one host. */
export function mergePace(stored: Readonly<Pace>, own: Readonly<Pace>): Pace {
  return {
    ...(own.lastAt >= stored.lastAt ? own : stored),
    nextAt: Math.max(stored.nextAt, own.nextAt),
    pausedUntil: Math.max(stored.pausedUntil, own.pausedUntil),
  };
}
