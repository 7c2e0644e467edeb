import type { WakeMessage } from '../model/messages.ts';
import { uniqueToken } from '../ports/clock.ts';
import type { Key } from '../ports/ledger.ts';
import { MAX_DELAY_MS } from '../ports/queues.ts';
import { readEntry } from '../state/entries.ts';
import { crawlPartition } from '../state/partitions.ts';
import type { BatchContext, CrawlContext } from '../worker/context.ts';
import { marked, queueOf, unmarked } from './roles.ts';
import { unpark } from './parking.ts';

type Alarm = NonNullable<WakeMessage['alarm']>;

/** SQS delays by whole seconds. */
export const ALARM_STEP_MS = 1000;

/** Parked requests that one wake-up hands back when the crawl is stopping. */
const SKIPPED_AT_ONCE = 1000;

function alarmKey(crawl: string, host: string, queue: string): Key {
  return { partition: crawlPartition(crawl, 'alarms'), sort: queue === 'requests' ? host : `${host} ${queue}` };
}

/**
 * Makes sure that a wake-up for the host reaches the crawl at about `at` or sooner, and after this call began.
 * `ticket` is the crawl's id, as the stage that is to be woken keeps it.
 *
 * The message is sent before it is recorded, and a record counts only until its time. So a record that counts proves a
 * message on its way, nothing has to be disarmed, and a crash between the two only costs a spare wake-up.
 */
export async function setAlarm({ ports }: CrawlContext, ticket: string, host: string, at: number): Promise<void> {
  const { name: crawl, queue } = unmarked(ticket);
  const { ledger, queues, clock } = ports;
  const stepMs = queues.delayStepMs;
  // An alarm this near may already have gone off, by another machine's clock.
  const skewMs = Math.floor(stepMs / 4);
  const delayMs = Math.min(Math.ceil((at - clock.now()) / stepMs) * stepMs, MAX_DELAY_MS);
  if (delayMs <= 0) return queues.send(queue, [{ message: { type: 'wake', crawl, host } }]);
  const key = alarmKey(crawl, host, queue);
  const set = (await readEntry<Alarm>(ledger, key))?.value;
  const now = clock.now();
  if (set && set.at > now + skewMs && set.at < now + delayMs + stepMs) return;
  const alarm = { token: uniqueToken(clock), at: now + delayMs };
  await queues.send(queue, [{ message: { type: 'wake', crawl, host, alarm }, delayMs }]);
  await ledger.put([{ ...key, tag: 'alarm', value: alarm }]);
}

/** An alarm for the batch's own crawl and stage. */
export function wakeAt(ctx: CrawlContext, host: string, at: number): Promise<void> {
  return setAlarm(ctx, marked(ctx, ctx.context.crawlId), host, at);
}

/** Whether another wake-up, at most `withinMs` later, does this one's work. Workers that raced leave several. */
async function isSuperseded(batch: BatchContext, host: string, alarm: Alarm, withinMs: number): Promise<boolean> {
  const set = (await readEntry<Alarm>(batch.ports.ledger, alarmKey(batch.crawl.id, host, queueOf(batch))))?.value;
  return !!set && set.token !== alarm.token && set.at >= alarm.at && set.at < alarm.at + withinMs;
}

/** The hosts whose parked requests are to be tried now. In a crawl that is stopping, they are sent to be skipped instead. */
export async function hostsToWake(
  batch: BatchContext,
  wakeUps: readonly WakeMessage[],
  withinMs: number,
): Promise<Set<string>> {
  const hosts = new Set<string>();
  for (const { host, others = [], alarm } of wakeUps) {
    if (alarm && (hosts.has(host) || (await isSuperseded(batch, host, alarm, withinMs)))) continue;
    for (const one of [host, ...others]) hosts.add(one);
  }
  if (!batch.crawl.stopping) return hosts;
  for (const host of hosts) if (await unpark(batch, host, SKIPPED_AT_ONCE)) await wakeAt(batch, host, 0);
  return new Set();
}
