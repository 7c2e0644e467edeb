import { uniqueToken } from '../ports/clock.ts';
import type { Key } from '../ports/ledger.ts';
import { MAX_DELAY_MS } from '../ports/queues.ts';
import { readEntry } from '../protocol/entries.ts';
import type { WakeMessage } from '../protocol/messages.ts';
import { crawlPartition } from '../protocol/partitions.ts';
import type { Setup } from '../stages/run.ts';

type Alarm = NonNullable<WakeMessage['alarm']>;

/** SQS delays by whole seconds. */
export const ALARM_STEP_MS = 1000;
/** An alarm this near may already have gone off, by another machine's clock. */
const SKEW_MS = 250;

function alarmKey(crawl: string, host: string): Key {
  return { partition: crawlPartition(crawl, 'alarms'), sort: host };
}

/**
 * Makes sure that a wake-up for the host reaches the crawl at about `at` or sooner, and after this call began.
 *
 * The message is sent before it is recorded, and a record counts only until its time. So a record that counts proves a
 * message on its way, nothing has to be disarmed, and a crash between the two only costs a spare wake-up.
 */
export async function setAlarm({ ports, worker }: Setup, crawl: string, host: string, at: number): Promise<void> {
  const { ledger, queues, clock } = ports;
  const [stepMs, skewMs] = worker.alone ? [1, 0] : [ALARM_STEP_MS, SKEW_MS];
  const delayMs = Math.min(Math.ceil((at - clock.now()) / stepMs) * stepMs, MAX_DELAY_MS);
  if (delayMs <= 0) return queues.send('requests', [{ message: { type: 'wake', crawl, host } }]);
  const key = alarmKey(crawl, host);
  const set = (await readEntry<Alarm>(ledger, key))?.value;
  const now = clock.now();
  if (set && set.at > now + skewMs && set.at < now + delayMs + stepMs) return;
  const alarm = { token: uniqueToken(clock), at: now + delayMs };
  await queues.send('requests', [{ message: { type: 'wake', crawl, host, alarm }, delayMs }]);
  await ledger.put([{ ...key, tag: 'alarm', value: alarm }]);
}

/** Whether another wake-up, no earlier and hardly later, does this one's work. Workers that raced leave several. */
export async function isSuperseded({ ports, worker }: Setup, { crawl, host, alarm }: WakeMessage): Promise<boolean> {
  if (!alarm) return false;
  const set = (await readEntry<Alarm>(ports.ledger, alarmKey(crawl, host)))?.value;
  if (!set || set.token === alarm.token || set.at < alarm.at) return false;
  return worker.alone === true || set.at < alarm.at + ALARM_STEP_MS;
}
