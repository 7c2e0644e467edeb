/** A request as a server saw it. */
export interface Arrival {
  readonly host: string;
  readonly path: string;
  readonly at: number;
  /** The host's requests in progress, this one included. */
  readonly active: number;
  readonly crawl?: string;
  readonly worker?: unknown;
  status?: number;
}

export const gaps = (log: readonly Arrival[]) => log.slice(1).map(({ at }, index) => at - log[index]!.at);
export const leastGap = (log: readonly Arrival[]) => gaps(log).reduce((a, b) => Math.min(a, b), Infinity);
export const mostActive = (log: readonly Arrival[]) => log.reduce((most, { active }) => Math.max(most, active), 0);
export const pages = (log: readonly Arrival[]) => log.filter(({ path }) => path !== '/robots.txt');
/** Requests a second. */
export const rate = (log: readonly Arrival[]) => (1000 * (log.length - 1)) / (log.at(-1)!.at - log[0]!.at);
export const urlsOf = (origin: string, count: number) => Array.from({ length: count }, (_, n) => `${origin}/${n}`);
