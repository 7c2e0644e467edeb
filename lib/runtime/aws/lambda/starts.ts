import { sha1 } from '../../../base/hash.ts';
import { MAX_DELAY_MS } from '../../../ports/queues.ts';
import type { SeedBody } from '../../../stages/seed/seed-body.ts';

/** A seed, and the seconds after its schedule's time at which it is due. */
export type Start = readonly [after: number, seed: SeedBody];

/** No seed starts so, as `scheduledAt` is not among a seed's fields. */
const OPENING = '{"scheduledAt":';

interface Starts {
  readonly scheduledAt: string;
  /** The message counts only at a multiple of this many minutes since 1970: a period that cron cannot express. */
  readonly every?: number;
  readonly starts: readonly Start[];
}

/** What a schedule sends to the seeds queue. EventBridge Scheduler puts the time in place of the default. */
export function startsMessage(
  starts: readonly Start[],
  { scheduledAt = '<aws.scheduler.scheduled-time>', every }: Partial<Omit<Starts, 'starts'>> = {},
): string {
  return JSON.stringify({ scheduledAt, every, starts });
}

export function isStartsMessage(body: string): boolean {
  return body.startsWith(OPENING);
}

/**
 * What to send to the seeds queue for such a message: a seed for each start that SQS can delay for long enough, and the
 * rest again for later. A seed's id follows from the schedule's time, so a message that comes twice starts nothing twice.
 */
export function seedsOfStarts(body: string, now: number): { text: string; delayMs: number }[] {
  const { scheduledAt, every = 1, starts } = JSON.parse(body) as Starts;
  if (Math.floor(Date.parse(scheduledAt) / 60_000) % every > 0) return [];
  // One that is sent by hand, as from the console, may still hold the placeholder.
  const at = Date.parse(scheduledAt) || now;
  const delayOf = ([after]: Start): number => at + after * 1000 - now;
  const later = starts.filter((start) => delayOf(start) > MAX_DELAY_MS);
  const seeds = starts
    .filter((start) => !later.includes(start))
    .map((start) => {
      const seed: SeedBody = { ...start[1], id: sha1(at, JSON.stringify(start)), overlap: false };
      return { text: JSON.stringify(seed), delayMs: delayOf(start) };
    });
  if (later.length === 0) return seeds;
  return [...seeds, { text: startsMessage(later, { scheduledAt: new Date(at).toISOString() }), delayMs: MAX_DELAY_MS }];
}
