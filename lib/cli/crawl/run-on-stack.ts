import { isDeepStrictEqual } from 'node:util';
import { UsageError } from '../../base/errors.ts';
import type { SeedBody } from '../../stages/seed/seed-body.ts';
import { newCrawlId } from '../../stages/seed/seeding.ts';
import { crawlKey, readCrawl, resumeCrawl } from '../../state/crawls.ts';
import { importFiles } from '../archive/import-files.ts';
import { findCrawl, type StackBackend } from '../backend/backend.ts';
import { writeOutputs } from '../backend/outputs.ts';
import { checkOutputs } from '../backend/results.ts';
import { deployedName, seedStack } from '../backend/stack-seeds.ts';
import { checkUrl, seedInput } from '../input/target.ts';
import { targetKind } from '../input/target-kind.ts';
import { logToTerminal } from '../output/log.ts';
import { note } from '../output/terminal.ts';
import { followCrawl } from './follow.ts';
import { type CrawlOrder, settingsOf } from './thread-messages.ts';

async function seedOf({ target, urls, retry, replay, args, settings }: CrawlOrder): Promise<SeedBody> {
  const input = seedInput(args, settings);
  if (target === undefined) return { retry, ...input };
  if (target === 'site' && !replay)
    throw new UsageError('Spider site has nowhere to start. Give a URL in place of its name.');
  if (urls) return { spider: 'site', urls: urls.map(checkUrl), ...input };
  return targetKind(target) === 'url'
    ? { spider: 'site', url: checkUrl(target), ...input }
    : { spider: await deployedName(target), ...input };
}

/** Gives the id of the crawl that it started, or found. */
export async function startOnStack(backend: StackBackend, order: CrawlOrder): Promise<string> {
  const { ports } = backend;
  const seed = await seedOf(order);
  const existing = order.crawl === undefined ? undefined : await readCrawl(ports.ledger, order.crawl);
  if (!existing) {
    const spider = seed.spider ?? (await findCrawl(backend, order.retry ?? order.reparse ?? order.crawl)).spider;
    // Named here, or the seed would join a crawl that the spider already has open.
    const crawl = order.crawl ?? newCrawlId(ports.clock, spider);
    if (order.replay) await importFiles(ports, crawlKey(crawl).sort, order.replay, logToTerminal);
    const id = await seedStack(backend, { ...seed, ...seedInput(order.args, settingsOf(order, crawl)), crawl });
    note(`Starting crawl ${id} on stack ${backend.stack}.`, 'bold');
    return id;
  }
  const { id, spider, args, settings, finish, stopping } = existing;
  const asked = [seed.spider ?? spider, { ...args, ...seed.args }, { ...settings, ...seed.settings }];
  if (!isDeepStrictEqual(asked, [spider, args, settings]))
    throw new UsageError(
      `Crawl ${id} was started with another spider, other arguments or other settings. Use another crawl id.`,
    );
  if (finish) note(`Crawl ${id} has already finished. To crawl again, use another crawl id.`, 'yellow');
  else note(`Continuing crawl ${id} on stack ${backend.stack}.`, 'bold');
  if ((seed.url ?? seed.urls) !== undefined && !finish && !stopping) await seedStack(backend, { ...seed, crawl: id });
  await resumeCrawl(ports, id);
  return id;
}

/** Starts a crawl on a stack, or finds the one named, and follows it. Gives the exit code. */
export async function runStackCrawl(backend: StackBackend, order: CrawlOrder): Promise<number> {
  const outputs = order.outputs ? await checkOutputs(order.outputs, { stack: backend.stack, crawl: order.crawl }) : [];
  return followCrawl(backend, await startOnStack(backend, order), {
    onFinish: ({ crawl }) => writeOutputs(backend, crawl, outputs),
  });
}
