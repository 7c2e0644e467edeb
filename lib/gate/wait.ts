/** A request whose turn is further off than this is parked. Sleeping is billed, and takes up a place in a batch. */
export const PATIENCE_MS = 2000;

const LONGEST_RECHECK_MS = 10_000;

/** When to look again for something that another request began at `since`: the longer it has taken, the later. */
export function recheckAt(since: number, now: number): number {
  return now + Math.min((now - since) / 2, LONGEST_RECHECK_MS);
}

/** Thrown through the downloader middleware to park a request. It later goes through the chain from the top. */
export class Wait extends Error {
  override readonly name = 'Wait';
  readonly host: string;
  /** Epoch milliseconds before which another try is of no use. */
  readonly notBefore: number;
  /** Set if the request was sent and the host asked for a pause: its status, and how many such answers cost no retry. */
  readonly refusal: { readonly status: number; readonly free: number } | undefined;

  constructor(host: string, notBefore = 0, refusal?: Wait['refusal']) {
    super(`It has to wait for ${host}.`);
    this.host = host;
    this.notBefore = notBefore;
    this.refusal = refusal;
  }
}
