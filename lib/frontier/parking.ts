import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { groupBy } from '../base/collections.ts';
import type { PageJob } from '../model/jobs.ts';
import type { QueueName } from '../model/messages.ts';
import { byPriority, rankOf } from '../model/request/priority.ts';
import { uniqueToken } from '../ports/clock.ts';
import type { Entry } from '../ports/ledger.ts';
import { crawlPartition } from '../state/partitions.ts';
import { clear, isOutOfTime, scan } from '../state/scan.ts';
import type { BatchContext } from '../worker/context.ts';
import { marked, queueOf, unmarked } from './roles.ts';

/** Requests that wait for one host. Its sort key is the host, a space, their rank, and a token that keeps entries in order. */
export type Parked = Entry<readonly PageJob[]>;

const JOBS_AN_ENTRY = 10;
/** A larger job gets an entry to itself, so that ten always fit in one. */
const SHARING_BYTES = 30_000;
const LIST_LIMIT = 100;
/** A write is billed by the kilobyte, its key included. */
const PLAIN_BYTES = 800;

/** An entry's jobs: as they are, or deflated and in base64. One host's are much alike, and ten then cost as little as one. */
type Stored = readonly PageJob[] | string;

function pack(jobs: readonly PageJob[]): Stored {
  const json = jobs.length > 1 ? JSON.stringify(jobs) : '';
  return json.length > PLAIN_BYTES ? deflateRawSync(json).toString('base64') : jobs;
}

function unpack({ value, ...entry }: Entry<Stored>): Parked {
  if (typeof value !== 'string') return { ...entry, value };
  return { ...entry, value: JSON.parse(inflateRawSync(Buffer.from(value, 'base64')).toString()) as PageJob[] };
}

function partitionOf({ crawl }: BatchContext): string {
  return crawlPartition(crawl.id, 'parked');
}

/** Keeps requests out of the queue until their host is free. The caller then sets an alarm. */
export async function park(batch: BatchContext, host: string, jobs: readonly PageJob[]): Promise<void> {
  const { ledger, clock } = batch.ports;
  const groups: PageJob[][] = [];
  let shared: PageJob[] | undefined;
  for (const job of byPriority(jobs)) {
    if (jobs.length > 1 && Buffer.byteLength(JSON.stringify(job)) > SHARING_BYTES) groups.push([job]);
    else if (shared && shared.length < JOBS_AN_ENTRY && shared[0]!.priority === job.priority) shared.push(job);
    else groups.push((shared = [job]));
  }
  const partition = partitionOf(batch);
  await ledger.put(
    groups.map((group) => ({
      partition,
      sort: `${marked(batch, host)} ${rankOf(group[0]!.priority)}${uniqueToken(clock)}`,
      tag: 'parked',
      value: pack(group),
    })),
  );
}

/** The host's first `limit` entries, leaving out those whose sort keys are in `skipped`. */
export async function listParked(
  batch: BatchContext,
  host: string,
  limit: number,
  skipped?: ReadonlySet<string>,
): Promise<Parked[]> {
  const prefix = `${marked(batch, host)} `;
  const size = limit + (skipped?.size ?? 0);
  const page = await batch.ports.ledger.list<Stored>(partitionOf(batch), { after: prefix, limit: size });
  const found = page.filter(({ sort }) => sort.startsWith(prefix) && !skipped?.has(sort));
  return found.slice(0, limit).map(unpack);
}

/** Sends about `count` of a host's parked requests to a queue, and says whether more are parked. */
export async function unpark(
  batch: BatchContext,
  host: string,
  count: number,
  queue: QueueName = queueOf(batch),
): Promise<boolean> {
  const { ledger, queues } = batch.ports;
  for (;;) {
    const entries = await listParked(batch, host, Math.min(Math.max(count, 0), LIST_LIMIT) + 1);
    const taken: Parked[] = [];
    for (const entry of entries) {
      if (count <= 0) break;
      taken.push(entry);
      count -= entry.value.length;
    }
    if (taken.length === 0) return entries.length > 0;
    const jobs = taken.flatMap(({ value }) => value);
    // Sent before they are deleted: a crash in between repeats requests, and loses none.
    await queues.send(
      queue,
      jobs.map((job) => ({ message: { type: 'request', crawl: batch.crawl.id, job } })),
    );
    await ledger.delete(taken);
    if (taken.length < entries.length) return true;
  }
}

/**
 * Sends a wake-up for each host that has parked requests, in case its own was lost or is far off. False if none has,
 * and undefined if some are left for the next call.
 */
export async function wakeParked(batch: BatchContext): Promise<boolean | undefined> {
  const { ports, crawl } = batch;
  const woken = await scan(ports, crawl.id, {
    name: 'wake',
    partitions: [partitionOf(batch)],
    totals: { lastHost: '' },
    async visit(entries, totals) {
      const hosts = [...new Set(entries.map(({ sort }) => sort.split(' ')[0]!))];
      const fresh = hosts.filter((host) => host !== totals.lastHost).map(unmarked);
      for (const [queue, group] of groupBy(fresh, ({ queue }) => queue)) {
        await ports.queues.send(
          queue as QueueName,
          group.map(({ name: host }) => ({ message: { type: 'wake', crawl: crawl.id, host } })),
        );
      }
      totals.lastHost = hosts.at(-1)!;
    },
  });
  return woken && woken.lastHost !== '';
}

/** For a caller that is about to send every open request again, the parked ones among them. False if some are left. */
export function forgetParked(batch: BatchContext): Promise<boolean> {
  return clear(batch.ports.ledger, [partitionOf(batch)], () => isOutOfTime(batch.ports));
}
