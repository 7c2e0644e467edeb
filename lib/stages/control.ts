import { counted } from '../base/counted.ts';
import { UsageError } from '../base/errors.ts';
import { sha1 } from '../base/hash.ts';
import { uniqueToken } from '../ports/clock.ts';
import { readCrawl } from '../protocol/crawls.ts';
import { isGone } from '../protocol/retention.ts';
import { writeSeedAnswer } from '../protocol/seed-answers.ts';
import { type ParsedSeed, parseSeedBody, senderIdOf } from '../protocol/seed-body.ts';
import { type Seed, seedCrawl } from '../protocol/seeding.ts';
import type { Rejection } from '../protocol/url-list.ts';
import { toStoredRow, writeRows } from '../results/stored-rows.ts';
import { InvalidSeed } from '../results/tables.ts';
import type { Undelivered } from './deliver.ts';
import { createSetup } from './run.ts';
import type { Worker } from './worker.ts';

/** A message from the seeds queue. */
export interface SeedDelivery {
  readonly id: string;
  readonly body: string;
}

/** Fills in what the sender left out, and throws a `UsageError` if the spider cannot run it. */
async function completeSeed(
  worker: Worker,
  messageId: string,
  { retry, ...given }: NonNullable<ParsedSeed['seed']>,
): Promise<Seed> {
  const { ledger, clock } = worker.ports;
  const earlier = retry === undefined ? undefined : await readCrawl(ledger, retry);
  if (retry !== undefined && (!earlier?.finish || isGone(earlier, clock.now()))) {
    const why = earlier?.finish ? 'was deleted or has expired' : earlier ? 'has not finished' : 'does not exist';
    throw new UsageError(`Crawl ${retry} cannot be retried: it ${why}.`);
  }
  const named = given.crawl ? await readCrawl(ledger, given.crawl) : undefined;
  const inherited = earlier && {
    args: earlier.args,
    settings: { ...earlier.settings, ...given.settings },
    retryOf: [earlier.id, ...(earlier.retryOf ?? [])],
  };
  const spider = earlier?.spider ?? given.spider ?? named?.spider ?? worker.defaultSpider ?? 'site';
  return { ...given, ...inherited, id: given.id ?? messageId, spider, retentionMs: worker.retentionMs };
}

/** Takes in one seed. Gives the crawl that it joined or started, and whatever in it was rejected. */
export async function acceptSeed(
  worker: Worker,
  { id, body }: SeedDelivery,
): Promise<{ crawl?: string; rejections: readonly Rejection[] }> {
  try {
    const { seed: given, rejections } = parseSeedBody(body);
    if (!given) return { rejections };
    const seed = await completeSeed(worker, id, given);
    const { crawl, gaveWay } = await seedCrawl(worker.ports, seed, (crawl) => void createSetup(worker, crawl));
    if (gaveWay) worker.ports.log('WARNING', `Spider ${seed.spider} was not started: ${crawl} has not finished.`);
    return { crawl, rejections };
  } catch (error) {
    if (error instanceof UsageError) return { rejections: [{ body, reason: error.message }] };
    throw error;
  }
}

async function keepRejections({ ports }: Worker, messageId: string, rejections: readonly Rejection[]): Promise<void> {
  const now = ports.clock.now();
  const from = { crawl: '', request: sha1(messageId), writeId: uniqueToken(ports.clock), fetchedAt: now };
  await writeRows(
    ports,
    { id: 'seeds', startedAt: now },
    rejections.map(({ body, reason }) => toStoredRow(InvalidSeed, { body, reason }, from)),
  );
  ports.log(
    'WARNING',
    `${counted(rejections.length, 'bad seed')} went to invalid_seeds. The first: ${rejections[0]?.reason}`,
  );
}

/** Handles a batch from the seeds queue, one at a time as they mostly change the same crawl. A bad seed is kept, not retried. */
export async function controlStage(worker: Worker, deliveries: readonly SeedDelivery[]): Promise<Undelivered[]> {
  const undelivered: Undelivered[] = [];
  for (const delivery of deliveries) {
    try {
      const { crawl, rejections } = await acceptSeed(worker, delivery);
      if (rejections.length > 0) await keepRejections(worker, delivery.id, rejections);
      const id = senderIdOf(delivery.body);
      if (id !== undefined) await writeSeedAnswer(worker.ports, id, { crawl, problem: rejections[0]?.reason });
    } catch (error) {
      undelivered.push({ ids: [delivery.id], error });
    }
  }
  return undelivered;
}
