import { isDeepStrictEqual } from 'node:util';
import { UsageError } from '../../base/errors.ts';
import { sha1 } from '../../base/hash.ts';
import type { JsonObject } from '../../base/json.ts';
import { type Crawl, withSeed } from '../../model/crawl.ts';
import { FORMATS } from '../../model/formats.ts';
import type { SeedJob, SeedList, SeedUrl } from '../../model/jobs.ts';
import { maskLogins } from '../../model/web/url.ts';
import { type Clock, uniqueToken } from '../../ports/clock.ts';
import type { Entry, Key, Write } from '../../ports/ledger.ts';
import type { Ports } from '../../ports/ports.ts';
import { activeKey, crawlKey, listActive } from '../../state/crawls.ts';
import { readEntry, untilWon } from '../../state/entries.ts';
import { workPrefix } from '../../state/partitions.ts';
import { expiryFor } from '../../state/retention.ts';
import { isSettled, readRows, rowWrite } from '../../state/rows.ts';
import { sendJobs } from '../../state/send.ts';
import { assertCanRender } from '../../worker/browser.ts';
import { createCrawlContext } from '../../worker/context.ts';
import type { Worker } from '../../worker/worker.ts';

/** A checked request to start a crawl or add to one. */
export interface Seed {
  /** The same for each delivery of this seed, and for no other seed. */
  readonly id: string;
  readonly spider: string;
  /** Without it, the seed joins the spider's open crawl or starts one. */
  readonly crawl?: string;
  /** Without them, the spider's own start URLs and start requests. */
  readonly urls?: readonly SeedUrl[];
  readonly list?: SeedList;
  readonly args?: JsonObject;
  readonly settings?: JsonObject;
  /** Starts from what the first of these crawls left undone, and takes what any of them did as seen. */
  readonly retryOf?: readonly string[];
  /** If false, it does nothing while the spider has an unfinished crawl with the same arguments. */
  readonly overlap?: boolean;
}

interface Receipt {
  readonly crawl: string;
  /** Absent if the seed gave way to that crawl. */
  readonly job?: SeedJob;
}

/** Longer than SQS can keep a message. */
const RECEIPT_LIFE_MS = 15 * 86_400_000;
const MAX_INLINE_URLS_LENGTH = 2000;
/** Every batch reads the crawl's entry, which must also have room for the final stats. */
const MAX_OPTIONS_BYTES = 100_000;

export function newCrawlId(clock: Clock, spider: string): string {
  const time = new Date(clock.now()).toISOString().slice(0, 19).replace(/[-:]/g, '').replace('T', '-');
  return `${spider}-${time}-${uniqueToken(clock).slice(-4)}`;
}

/** Whoever joins or continues a crawl may repeat or leave out its spider and its arguments, and not change them. */
export function assertSameCrawl({ id, spider, args }: Crawl, given: Partial<Pick<Seed, 'spider' | 'args'>>): void {
  if ((given.spider ?? spider) !== spider) refuse(id, `belongs to spider ${spider}, not ${given.spider}`);
  if (Object.entries(given.args ?? {}).some(([name, value]) => !isDeepStrictEqual(args[name], value)))
    refuse(id, `was started with other arguments: ${maskLogins(JSON.stringify(args))}`);
}

function refuse(crawl: string, why: string): never {
  throw new UsageError(`Crawl ${crawl} ${why}. Use another crawl id.`);
}

/** For a seed that names this crawl. */
function assertTakes(crawl: Crawl, seed: Seed): void {
  const { id, finish, stopping, retryOf } = crawl;
  if (finish || stopping) refuse(id, `has ${finish ? 'finished' : 'been stopped'} and takes no more seeds`);
  assertSameCrawl(crawl, seed);
  if (seed.retryOf && seed.retryOf[0] !== retryOf?.[0]) refuse(id, `exists, and is no retry of ${seed.retryOf[0]}`);
}

/** Whether a seed that names no crawl joins this one, or with `overlap: false` gives way to it. */
function fits(seed: Seed, crawl: Crawl): boolean {
  if (crawl.finish || seed.retryOf?.[0] !== crawl.retryOf?.[0]) return false;
  // A seed that is meant for the live site must neither join a replay nor give way to one.
  if (seed.settings?.replay !== crawl.settings.replay && !seed.retryOf) return false;
  if (seed.overlap === false) return isDeepStrictEqual(seed.args ?? {}, crawl.args);
  return (
    !crawl.stopping &&
    isDeepStrictEqual(seed.args ?? crawl.args, crawl.args) &&
    isDeepStrictEqual(seed.settings ?? crawl.settings, crawl.settings)
  );
}

/** The spider's latest crawl that fits the seed. */
async function openCrawl({ ledger }: Ports, seed: Seed): Promise<Entry<Crawl> | undefined> {
  const keys = (await listActive(ledger)).filter(({ spider }) => spider === seed.spider).map(({ id }) => crawlKey(id));
  return (await ledger.get<Crawl>(keys, { consistent: true }))
    .filter((entry): entry is Entry<Crawl> => entry !== undefined && fits(seed, entry.value))
    .sort((a, b) => b.value.startedAt - a.value.startedAt)[0];
}

function assertSmall({ args, settings }: Crawl): void {
  const bytes = Buffer.byteLength(JSON.stringify([args, settings]));
  if (bytes <= MAX_OPTIONS_BYTES) return;
  throw new UsageError(
    `A crawl's arguments and settings may take ${MAX_OPTIONS_BYTES} bytes, and these take ${bytes}. Send a long list of URLs as seeds.`,
  );
}

export async function seedJob(
  { store }: Ports,
  crawl: string,
  { id: seedId, urls, list }: Pick<Seed, 'id' | 'urls' | 'list'>,
): Promise<SeedJob> {
  const id = sha1('seed', seedId);
  const text = JSON.stringify(urls ?? []);
  if (text.length <= MAX_INLINE_URLS_LENGTH) return { kind: 'seed', id, owner: id, urls, list };
  const key = workPrefix(crawl) + sha1(text);
  await store.put(key, Buffer.from(text));
  return { kind: 'seed', id, owner: id, urls: key };
}

/** One transaction: the receipt, the seed's row, and the crawl's epoch, provided that the crawl has not changed. */
async function enter(worker: Worker, seed: Seed, receiptKey: Key): Promise<Receipt | undefined> {
  const { ports, retentionMs } = worker;
  const { ledger, clock } = ports;
  // Read before the look for an open crawl: of two seeds that both find none, only one may start one.
  const starter = { partition: 'starters', sort: seed.spider };
  const lastStart = await readEntry(ledger, starter);
  const found = await (seed.crawl === undefined
    ? openCrawl(ports, seed)
    : readEntry<Crawl>(ledger, crawlKey(seed.crawl)));
  const tag = uniqueToken(clock);
  const commit = async (value: Receipt, ...writes: Write[]): Promise<Receipt | undefined> => {
    const receipt: Write = { ...receiptKey, tag, value, if: 'absent', expiresAt: clock.now() + RECEIPT_LIFE_MS };
    return (await ledger.transact([receipt, ...writes])) ? value : undefined;
  };
  if (found) {
    // The same seed may be in the crawl under another receipt: one that named the crawl, or one that has expired.
    const id = sha1('seed', seed.id);
    const job = (await readRows(ledger, found.value.id, [id])).get(id)?.job as SeedJob | undefined;
    // A finished crawl takes no seed, but one that it already has is no mistake.
    if (!job && seed.crawl !== undefined) assertTakes(found.value, seed);
    if (job || seed.overlap === false) return commit({ crawl: found.value.id, job });
  }
  const crawl: Crawl = found?.value ?? {
    format: FORMATS.entry,
    id: seed.crawl ?? newCrawlId(clock, seed.spider),
    spider: seed.spider,
    args: seed.args ?? {},
    settings: seed.settings ?? {},
    retryOf: seed.retryOf,
    startedAt: clock.now(),
    expiresAt: retentionMs && expiryFor(clock.now(), clock.now(), retentionMs),
    epoch: 0,
    seeds: '',
  };
  if (!found) {
    assertSmall(crawl);
    assertCanRender(createCrawlContext(worker, crawl));
  }
  const job = await seedJob(ports, crawl.id, seed);
  const seeds =
    crawl.seeds === undefined ? undefined : withSeed(crawl.seeds, seed.list ? [{ url: seed.list.url }] : seed.urls);
  const writes: Write[] = [
    rowWrite(crawl, { state: 'open', job }, 'absent'),
    {
      ...crawlKey(crawl.id),
      tag,
      value: { ...crawl, epoch: crawl.epoch + 1, seeds },
      if: found ? [found.tag] : 'absent',
    },
  ];
  if (!found) {
    writes.push({ ...activeKey(crawl.id), tag, value: crawl.spider });
    writes.push({ ...starter, tag, value: crawl.id, if: lastStart ? [lastStart.tag] : 'absent' });
  }
  return commit({ crawl: crawl.id, job }, ...writes);
}

/** Adds a seed to a crawl, new or open, and gives the id of that crawl, or of the one that it gave way to. */
export async function seedCrawl(worker: Worker, seed: Seed): Promise<string> {
  const { ports } = worker;
  const key = { partition: `receipt/${sha1(seed.spider, seed.crawl ?? '', seed.id)}`, sort: 'receipt' };
  const { crawl, job } = await untilWon<Receipt>(ports, 'the crawl', async () => {
    const receipt = await readEntry<Receipt>(ports.ledger, key);
    return receipt?.value ?? enter(worker, seed, key);
  });
  // A crash before this send leaves the seed undeleted, and its next delivery comes here by the receipt.
  if (job && !isSettled((await readRows(ports.ledger, crawl, [job.id])).get(job.id))) {
    await sendJobs(ports.queues, crawl, [job]);
  }
  if (!job) ports.log('WARNING', `Spider ${seed.spider} was not started: ${crawl} has not finished.`, { crawl });
  return crawl;
}
