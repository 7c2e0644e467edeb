import { PATIENCE_MS } from '../worker/frontier.ts';
import { ALARM_STEP_MS } from './alarms.ts';
import { freeAt, type HostState, type Lease } from './host-state.ts';

/** A killed worker holds its slots for at most this long. */
export const LEASE_MS = 10_000;
/** How long a free host is kept for the first in line. */
export const RESERVED_MS = 3000;
/** When to look again at a host whose slots are all taken by downloads that outlast their turn. */
const STRAGGLERS_MS = 5000;

/** What a batch asks of a host. */
export interface Claim {
  readonly id: string;
  /** Its place in the line. */
  readonly ticket: string;
  readonly limit: number;
  readonly delayMs: number;
  /** The most that it can use. */
  readonly slots: number;
}

/** Drops the leases of workers that died. Any of them may have sent a request at its last moment. */
export function withoutExpired(state: HostState, now: number): HostState {
  const expired = state.leases.filter(({ until }) => until <= now);
  if (expired.length === 0) return state;
  const endedAt = Math.max(...expired.map(({ until }) => until));
  return {
    ...state,
    leases: state.leases.filter(({ until }) => until > now),
    pace: { ...state.pace, lastAt: Math.max(state.pace.lastAt, endedAt) },
    freedAt: Math.max(state.freedAt, endedAt),
  };
}

export function isOpen(lease: Lease): boolean {
  return lease.endsAt !== undefined;
}

/** The slots that the other leases leave for a claim. */
export function slotsFor({ leases }: HostState, claim: Claim): number {
  const others = leases.filter(({ id }) => id !== claim.id);
  if (others.some((lease) => isOpen(lease) && (lease.isPaced || claim.delayMs > 0))) return 0;
  const limit = Math.min(claim.limit, ...others.map(({ limit }) => limit));
  return Math.max(0, Math.min(claim.slots, limit - others.reduce((sum, { slots }) => sum + slots, 0)));
}

/** When a claim is worth making again, or undefined if it can be granted now. */
export function refusedUntil(state: HostState, claim: Claim, now: number): number | undefined {
  const startAt = freeAt(state.pace, claim.delayMs);
  if (startAt > now + PATIENCE_MS) return startAt - ALARM_STEP_MS;
  // These two are fall-backs: whoever gives up a lease wakes the first in line.
  if (slotsFor(state, claim) === 0) {
    const endsAt = Math.min(...state.leases.map((lease) => lease.endsAt ?? Infinity));
    return endsAt === Infinity ? now + STRAGGLERS_MS : Math.max(endsAt, now) + RESERVED_MS;
  }
  const reservedUntil = Math.max(state.freedAt, freeAt(state.pace)) + RESERVED_MS;
  const [first = claim.ticket] = state.line;
  return first !== claim.ticket && now < reservedUntil ? reservedUntil : undefined;
}

export function inLine(state: HostState, ticket: string): HostState {
  return state.line.includes(ticket) ? state : { ...state, line: [...state.line, ticket] };
}
