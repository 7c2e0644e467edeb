/** What AWS bills for. Each is a crawl's counter, after `usage/`. */
export type Usage =
  | 'sqs_requests'
  | 'dynamodb_read_units'
  | 'dynamodb_write_units'
  | 's3_puts'
  | 's3_gets'
  | 'lambda_invocations'
  | 'lambda_gb_seconds'
  | 'render_gb_seconds'
  | 'log_bytes';

/** SQS bills each started 64 KB of a call as one request. */
export function sqsRequests(bytes: number): number {
  return Math.max(1, Math.ceil(bytes / 65_536));
}

/** What this process has used and not yet put down to a crawl. */
export class Meter {
  readonly #used = new Map<Usage, number>();

  add(usage: Usage, amount = 1): void {
    this.#used.set(usage, (this.#used.get(usage) ?? 0) + amount);
  }

  /** Removes this fraction of each amount, and gives it as counters. */
  take(fraction = 1): Record<string, number> {
    const counters: Record<string, number> = {};
    for (const [usage, amount] of this.#used) {
      if (amount > 0) counters[`usage/${usage}`] = amount * fraction;
      this.#used.set(usage, amount * (1 - fraction));
    }
    return counters;
  }
}
