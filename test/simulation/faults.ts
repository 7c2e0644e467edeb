/** How often each thing goes wrong, from 0 to 1. */
export interface Faults {
  /** A call: the worker dies just before it, part-way through its batch, or just after it. */
  readonly crash?: number;
  /** A call: it is refused, and nothing is applied. */
  readonly throttle?: number;
  /** A call: it is applied, and reports failure. */
  readonly falseFailure?: number;
  /** A call: some of its batch is applied, and it reports failure. */
  readonly partial?: number;
  /** A write: the client sends it twice, and gives the second answer. */
  readonly clientRetry?: number;
  /** A call: it takes seconds. */
  readonly slow?: number;
  /** A claim, a sign-in or a file's write: its worker sleeps until others are finishing the crawl, or have. */
  readonly oversleep?: number;
  /** A key read: the answer is old, unless the read is consistent. */
  readonly stale?: number;
  /** A message: it comes twice. */
  readonly repeat?: number;
  /** A message: it comes up to an hour late. */
  readonly late?: number;
  /** A message: it never comes. */
  readonly lose?: number;
}

export type Fault = keyof Faults;

/** What a port throws when a fault is injected. Anything else that a stage throws is the stage's own doing. */
export class InjectedError extends Error {}

export function isInjected(error: unknown): boolean {
  return error instanceof InjectedError || (error instanceof Error && isInjected(error.cause));
}
