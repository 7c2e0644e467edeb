/** Far more levels than any crawl needs, and few enough for a key of fixed width. */
export const MAX_PRIORITY = 1e9;

const DIGITS = 6;

/** A request's priority in its crawl, by Scrapy's rule. Undefined for 0, so that most jobs carry none. */
export function priorityAt(depth: number, depthPriority: number, priority = 0): number | undefined {
  return Math.max(-MAX_PRIORITY, Math.min(MAX_PRIORITY, priority - depth * depthPriority)) || undefined;
}

/**
 * What to put before a key that starts with a digit, so that the highest priority sorts first. It is empty for 0, so
 * a crawl that sets no priority has the keys that it always had.
 */
export function rankOf(priority = 0): string {
  if (priority === 0) return '';
  return (priority > 0 ? '!' : '~') + (MAX_PRIORITY - priority).toString(36).padStart(DIGITS, '0');
}

/** The priority whose rank a key starts with. */
export function priorityIn(key: string): number {
  return /^[!~]/.test(key) ? MAX_PRIORITY - parseInt(key.slice(1, 1 + DIGITS), 36) : 0;
}

/** A copy with the highest priority first, and otherwise in the same order. */
export function byPriority<T extends { readonly priority?: number }>(jobs: readonly T[]): T[] {
  return jobs.toSorted((a, b) => (b.priority ?? 0) - (a.priority ?? 0));
}
