import { namesOf } from '../model/web/host-name.ts';
import type { Ledger } from '../ports/ledger.ts';
import { listAll } from '../state/entries.ts';

/** Limits for a host that replace those of every crawl's settings. */
export interface Throttle {
  /** Seconds. */
  readonly delay?: number;
  readonly concurrency?: number;
}

const THROTTLES = 'throttles';

export async function readThrottle(ledger: Ledger, host: string): Promise<Throttle> {
  const entries = await ledger.get<Throttle>(namesOf(host).map((sort) => ({ partition: THROTTLES, sort })));
  return entries.reduceRight((merged, entry) => ({ ...merged, ...entry?.value }), {});
}

export async function listThrottles(ledger: Ledger): Promise<Map<string, Throttle>> {
  return new Map((await listAll<Throttle>(ledger, THROTTLES)).map(({ sort, value }) => [sort, value]));
}

/** Undefined gives the host back to the settings. */
export async function writeThrottle(ledger: Ledger, host: string, value: Throttle | undefined): Promise<void> {
  const key = { partition: THROTTLES, sort: host };
  await (value ? ledger.put([{ ...key, tag: 'throttle', value }]) : ledger.delete([key]));
}
