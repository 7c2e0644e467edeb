import type { PageJob } from '../model/jobs.ts';
import type { WakeMessage } from '../model/messages.ts';
import type { Request } from '../model/request/request.ts';
import type { Outgoing } from '../ports/queues.ts';
import type { Response } from '../spider/response/response.ts';
import type { BatchContext } from './context.ts';

/** A request whose turn is further off than this is parked. Sleeping is billed, and takes up a place in a batch. */
export const PATIENCE_MS = 2000;

const LONGEST_RECHECK_MS = 10_000;

/** When to look again for something that another request began at `since`: the longer it has taken, the later. */
export function recheckAt(since: number, now: number): number {
  return now + Math.min((now - since) / 2, LONGEST_RECHECK_MS);
}

/** Parks a request, which later starts again from the top. Built-in middleware lets it through, and users' never meets it. */
export class Wait extends Error {
  override readonly name = 'Wait';
  readonly host: string;
  /** Epoch milliseconds before which another try is of no use. */
  readonly notBefore: number;
  /** Set if the request was sent and the host asked for a pause: its status, and how many such answers cost no retry. */
  readonly refusal?: { readonly status: number; readonly free: number };
  /** Set if the request was sent and failed in an outage: one that may have begun, or has. */
  readonly outage?: 'suspected' | 'begun';
  /** Set if its download was broken off for taking long. */
  readonly isSlow?: boolean;

  constructor(host: string, notBefore = 0, setback?: Pick<Wait, 'refusal' | 'outage' | 'isSlow'>) {
    super(`It has to wait for ${host}.`);
    this.host = host;
    this.notBefore = notBefore;
    Object.assign(this, setback);
  }
}

/** One request at the gate. */
export interface Passage {
  readonly request: Request;
  readonly origin: string;
  readonly isForRobots?: boolean;
  /** A step of a login. Logins are repeated by design, from their first step, so its POST may be interrupted. */
  readonly isForLogin?: boolean;
  /** Times that the host has refused it before. */
  readonly refusals: number;
  /** Set for one that should not be parked: it goes first, and waits for any start up to this time. */
  readonly patientUntil?: number;
  /** Whether `admit` has given it a place. */
  readonly isAdmitted?: boolean;
  /** `onSent` is called as the request is written to a connected socket. A `probe` is sent in its place. */
  send(this: void, onSent: () => void, probe?: Request): Promise<Response>;
  /** Breaks off what `send` is doing, which then throws this error. */
  cancel(this: void, error: Error): void;
}

/** Keeps each host's limits. Both methods throw `Wait` for a request that is to be parked. */
export interface HostGate {
  /** Gives a request a place in the host's line, until the function returned is called. */
  admit(host: string, origin: string): Promise<() => void>;
  /** Sends a request when the limits allow. */
  pass(host: string, passage: Passage): Promise<Response>;
}

/** What a batch from the requests queue asks of the frontier. */
export interface FetchWork {
  readonly jobs: readonly PageJob[];
  readonly wakeUps: readonly WakeMessage[];
  /** It comes from the solo queue, so it may be what killed a worker. */
  readonly solo: boolean;
  /** Gives the message that follows a job, if any, or why it has to wait. A patient job waits for longer before it is parked. */
  fetch(this: void, job: PageJob, gate: HostGate, isPatient?: boolean): Promise<Outgoing | Wait | undefined>;
}

/** Decides what may be downloaded now. Each runtime brings its own from `lib/frontier/`. */
export interface Frontier {
  /** The stage that it downloads for. */
  readonly stage: 'fetch' | 'render';
  /** The longest pause for a host that asks for one and names no time. */
  readonly maxBackoffMs: number;
  /** Whether workers and crawls share one download of each robots.txt. */
  readonly sharesRobots: boolean;
  /** Fetches what may go now, parked requests included, parks the rest, and sends the outcomes on. */
  dispatch(batch: BatchContext, work: FetchWork): Promise<unknown>;
  /** Takes those of a crawl's new requests that are better not sent by a queue that keeps no order, and gives them. */
  lineUp?(batch: BatchContext, jobs: readonly PageJob[], isRanked: boolean): Promise<PageJob[]>;
}
