import { isDeepStrictEqual } from 'node:util';
import { UsageError } from '../base/errors.ts';
import { readCrawl } from '../protocol/crawls.ts';
import type { SeedBody } from '../protocol/seed-body.ts';
import { newCrawlId } from '../protocol/seeding.ts';
import { resumeCrawl } from '../protocol/steering.ts';
import { findCrawl, type StackBackend } from './backend.ts';
import { followCrawl } from './follow.ts';
import { writeOutputs } from './outputs.ts';
import { checkOutputs } from './results.ts';
import { deployedName, seedStack } from './stack-seeds.ts';
import { checkUrl, seedInput, targetKind } from './target.ts';
import { note } from './terminal.ts';
import type { CrawlOrder } from './thread-messages.ts';

function seedOf({ target, retry, args, settings }: CrawlOrder): SeedBody {
  const input = seedInput(args, settings);
  if (target === undefined) return { retry, ...input };
  if (target === 'site') throw new UsageError('Spider site has nowhere to start. Give a URL in place of its name.');
  return targetKind(target) === 'url'
    ? { spider: 'site', url: checkUrl(target), ...input }
    : { spider: deployedName(target), ...input };
}

async function start(backend: StackBackend, order: CrawlOrder): Promise<string> {
  const { ports } = backend;
  const seed = seedOf(order);
  const existing = order.crawl === undefined ? undefined : await readCrawl(ports.ledger, order.crawl);
  if (!existing) {
    const spider = seed.spider ?? (await findCrawl(backend, order.retry ?? order.crawl)).spider;
    // Named here, or the seed would join a crawl that the spider already has open.
    const id = await seedStack(backend, { ...seed, crawl: order.crawl ?? newCrawlId(ports.clock, spider) });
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
  if (seed.url !== undefined && !finish && !stopping) await seedStack(backend, { ...seed, crawl: id });
  await resumeCrawl(ports, id);
  return id;
}

/** Starts a crawl on a stack, or finds the one named, and follows it. Gives the exit code. */
export async function runStackCrawl(backend: StackBackend, order: CrawlOrder): Promise<number> {
  const outputs = order.outputs ? await checkOutputs(order.outputs, { stack: backend.stack, crawl: order.crawl }) : [];
  return followCrawl(backend, await start(backend, order), {
    onFinish: ({ crawl }) => writeOutputs(backend, crawl, outputs),
  });
}
