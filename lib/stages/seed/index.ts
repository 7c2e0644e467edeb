import { UsageError } from '../../base/errors.ts';
import type { Ledger } from '../../ports/ledger.ts';
import { readCrawl } from '../../state/crawls.ts';
import { isGone } from '../../state/retention.ts';
import { writeSeedAnswer } from '../../state/seed-answers.ts';
import { prepareSpider, type Worker } from '../../worker/worker.ts';
import { keepRejections } from './rejections.ts';
import { type ParsedSeed, parseSeedBody, senderIdOf } from './seed-body.ts';
import { type Seed, seedCrawl } from './seeding.ts';
import type { Rejection } from './url-list.ts';

/** A message from the seeds queue. */
export interface SeedDelivery {
  readonly id: string;
  readonly body: string;
}

/** What a new crawl takes over from the one whose archive it replays. The archive is its limit, unless it may go beyond. */
async function fromReplayed(ledger: Ledger, { settings, spider, args }: Partial<Seed>): Promise<Partial<Seed>> {
  const replayed = typeof settings?.replay === 'string' ? await readCrawl(ledger, settings.replay) : undefined;
  if (!replayed) return {};
  const limits = settings!.replayDownloadMissing ? {} : { closespiderPagecount: 0, closespiderTimeout: 0 };
  return {
    spider: spider ?? replayed.spider,
    args: (spider ?? replayed.spider) === replayed.spider ? { ...replayed.args, ...args } : args,
    settings: { ...replayed.settings, replayDownloadMissing: false, ...limits, ...settings },
  };
}

/** Fills in what the sender left out, and throws a `UsageError` if the spider cannot run it. */
async function completeSeed(
  worker: Worker,
  messageId: string,
  { retry, ...given }: NonNullable<ParsedSeed['seed']>,
): Promise<Seed> {
  const { ledger, clock, store } = worker.ports;
  const earlier = retry === undefined ? undefined : await readCrawl(ledger, retry);
  if (retry !== undefined && (!earlier?.finish || isGone(earlier, clock.now()))) {
    const why = earlier?.finish ? 'was deleted or has expired' : earlier ? 'has not finished' : 'does not exist';
    throw new UsageError(`Crawl ${retry} cannot be retried: it ${why}.`);
  }
  const named = given.crawl ? await readCrawl(ledger, given.crawl) : undefined;
  if (!named && !earlier) given = { ...given, ...(await fromReplayed(ledger, given)) };
  const inherited = earlier && {
    args: earlier.args,
    settings: { ...earlier.settings, ...given.settings },
    retryOf: [earlier.id, ...(earlier.retryOf ?? [])],
  };
  const spider = earlier?.spider ?? given.spider ?? named?.spider ?? worker.defaultSpider ?? 'site';
  if (given.list && !store.openOutside) throw new UsageError('Only a stack takes a "list". Use "dragline seed" here.');
  const list = given.list && { ...given.list, version: (await store.openOutside!(given.list.url)).version };
  return { ...given, ...inherited, list, id: given.id ?? messageId, spider };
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
    await prepareSpider(worker.project, seed.spider);
    return { crawl: await seedCrawl(worker, seed), rejections };
  } catch (error) {
    if (error instanceof UsageError) return { rejections: [{ body, reason: error.message }] };
    throw error;
  }
}

/** Handles a message from the seeds queue. A bad seed is kept, and does not throw. */
export async function takeSeed(worker: Worker, delivery: SeedDelivery): Promise<void> {
  const { ports } = worker;
  const { crawl, rejections } = await acceptSeed(worker, delivery);
  await keepRejections(ports, delivery.id, rejections, (text) => ports.log('WARNING', text));
  const id = senderIdOf(delivery.body);
  if (id !== undefined) await writeSeedAnswer(ports, id, { crawl, problem: rejections[0]?.reason });
}
