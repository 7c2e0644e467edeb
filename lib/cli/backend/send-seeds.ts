import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { UsageError } from '../../base/errors.ts';
import { localWorker } from '../../runtime/in-process/worker.ts';
import { parseArgs } from '../../spider/args.ts';
import { acceptSeed } from '../../stages/seed/index.ts';
import type { SeedBody } from '../../stages/seed/seed-body.ts';
import { crawlKey, listActive } from '../../state/crawls.ts';
import { resolveTarget } from '../input/target.ts';
import { logToTerminal } from '../output/log.ts';
import { type LocalBackend, type StackBackend, STATE_FOLDER, withLocal } from './backend.ts';
import { rememberSpiderFile, targetOf } from './spider-files.ts';
import { deployedName, seedStack } from './stack-seeds.ts';

/** A quarter of what a message can hold, which leaves room for escapes and for the rest of the seed. */
const MESSAGE_BYTES = 256 * 1024;

/** All of a seed but its URLs. `spider` may be a file. */
export type SeedOrder = Pick<SeedBody, 'spider' | 'crawl' | 'args' | 'settings'>;

export function inMessages(urls: readonly string[]): string[][] {
  const messages: string[][] = [];
  let room = 0;
  for (const url of urls) {
    const size = Buffer.byteLength(url) + '"",'.length;
    if (size > room) {
      messages.push([]);
      room = MESSAGE_BYTES;
    }
    messages.at(-1)!.push(url);
    room -= size;
  }
  return messages;
}

/** Gives the id of the crawl that the URLs went to. The first message finds it, and the rest name it. */
export async function seedOnStack(backend: StackBackend, order: SeedOrder, urls: readonly string[]): Promise<string> {
  const [first, ...rest] = inMessages(urls);
  const crawl = await seedStack(backend, {
    ...order,
    spider: order.spider && (await deployedName(order.spider)),
    urls: first,
  });
  if (rest.length > 0) await backend.sendSeeds(rest.map((part) => ({ crawl, urls: part })));
  return crawl;
}

/** An open crawl may have been started from a file, and its spider's name should still find it. */
async function localTarget({ ports: { ledger } }: LocalBackend, { spider, crawl }: SeedOrder): Promise<string> {
  const open = (await listActive(ledger)).findLast((active) =>
    crawl === undefined ? active.spider === spider : active.id === crawl && active.spider === (spider ?? active.spider),
  );
  return open ? targetOf(ledger, open) : (spider ?? 'site');
}

/** Does the work of the control stage itself. Gives the id of the crawl that the URLs went to. */
export async function seedLocally(
  order: SeedOrder,
  parts: Iterable<string[]> | AsyncIterable<string[]>,
): Promise<string> {
  // With no folder the crawl is sure to be new, so a mistake can be found before one is made.
  const first = existsSync(STATE_FOLDER) ? undefined : await resolveTarget(order.spider ?? 'site');
  if (first) parseArgs(first.spider, order.args ?? {});
  if (order.crawl !== undefined) crawlKey(order.crawl);
  return withLocal(
    async (backend) => {
      const { project, spider, file } = first ?? (await resolveTarget(await localTarget(backend, order)));
      const worker = localWorker(backend.ports, project, logToTerminal);
      let { crawl } = order;
      for await (const part of parts) {
        const body = JSON.stringify({ ...order, spider: spider.name, crawl, urls: part });
        const answer = await acceptSeed(worker, { id: randomUUID(), body });
        if (answer.crawl === undefined) throw new UsageError(answer.rejections[0]?.reason);
        crawl = answer.crawl;
        await rememberSpiderFile(backend.ports.ledger, crawl, file);
      }
      return crawl!;
    },
    { create: true },
  );
}
