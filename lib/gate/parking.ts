import { uniqueToken } from '../ports/clock.ts';
import type { Entry } from '../ports/ledger.ts';
import { listPages } from '../protocol/entries.ts';
import type { PageJob } from '../protocol/jobs.ts';
import type { QueueName } from '../protocol/messages.ts';
import { crawlPartition } from '../protocol/partitions.ts';
import type { Run } from '../stages/run.ts';

/** Requests that wait for one host. Its sort key is the host, a space, and a token that keeps entries in order. */
export type Parked = Entry<readonly PageJob[]>;

const JOBS_AN_ENTRY = 10;
/** A larger job gets an entry to itself, so that ten always fit in one. */
const SHARING_BYTES = 30_000;
const LIST_LIMIT = 100;

function partitionOf({ crawl }: Run): string {
  return crawlPartition(crawl.id, 'parked');
}

/** Keeps requests out of the queue until their host is free. The caller then sets an alarm. */
export async function park(run: Run, host: string, jobs: readonly PageJob[]): Promise<void> {
  const { ledger, clock } = run.ports;
  const groups: PageJob[][] = [];
  let shared: PageJob[] | undefined;
  for (const job of jobs) {
    if (jobs.length > 1 && Buffer.byteLength(JSON.stringify(job)) > SHARING_BYTES) groups.push([job]);
    else if (shared && shared.length < JOBS_AN_ENTRY) shared.push(job);
    else groups.push((shared = [job]));
  }
  const partition = partitionOf(run);
  await ledger.put(groups.map((value) => ({ partition, sort: `${host} ${uniqueToken(clock)}`, tag: 'parked', value })));
}

/** The host's first `limit` entries, leaving out those whose sort keys are in `skipped`. */
export async function listParked(
  run: Run,
  host: string,
  limit: number,
  skipped?: ReadonlySet<string>,
): Promise<Parked[]> {
  const prefix = `${host} `;
  const found: Parked[] = [];
  for (let after = prefix, size = limit + (skipped?.size ?? 0); found.length < limit;) {
    const page = await run.ports.ledger.list<PageJob[]>(partitionOf(run), { after, limit: size });
    const own = page.filter(({ sort }) => sort.startsWith(prefix));
    found.push(...own.filter(({ sort }) => !skipped?.has(sort)));
    if (own.length < size) break;
    after = own.at(-1)!.sort;
  }
  return found.slice(0, limit);
}

/** Sends about `count` of a host's parked requests to a queue, and says whether more are parked. */
export async function unpark(run: Run, host: string, count: number, queue: QueueName = 'requests'): Promise<boolean> {
  const { ledger, queues } = run.ports;
  for (;;) {
    const entries = await listParked(run, host, Math.min(Math.max(count, 0), LIST_LIMIT) + 1);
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
      jobs.map((job) => ({ message: { type: 'request', crawl: run.crawl.id, job } })),
    );
    await ledger.delete(taken);
    if (taken.length < entries.length) return true;
  }
}

/** Sends a wake-up for each host that has parked requests, in case its own was lost or is far off. False if none has. */
export async function wakeParked(run: Run): Promise<boolean> {
  const { ledger, queues } = run.ports;
  const hosts: string[] = [];
  for (;;) {
    // "!" sorts straight after the space, and before all that can follow in a longer host name.
    const after = hosts.length > 0 ? `${hosts.at(-1)}!` : undefined;
    const [entry] = await ledger.list(partitionOf(run), { after, limit: 1 });
    if (!entry) break;
    hosts.push(entry.sort.split(' ')[0]!);
  }
  if (hosts.length === 0) return false;
  await queues.send(
    'requests',
    hosts.map((host) => ({ message: { type: 'wake', crawl: run.crawl.id, host } })),
  );
  return true;
}

/** For a caller that is about to send every open request again, the parked ones among them. */
export async function forgetParked(run: Run): Promise<void> {
  for await (const page of listPages(run.ports.ledger, partitionOf(run))) await run.ports.ledger.delete(page);
}
