import { randomUUID } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { counted } from '../../base/counted.ts';
import { UsageError } from '../../base/errors.ts';
import { SEEDS_PREFIX } from '../../runtime/aws/config.ts';
import { isS3Url, listParts } from '../../stages/seed/long-list.ts';
import { note, oneLine } from '../output/terminal.ts';
import type { StackBackend } from './backend.ts';
import { type SeedOrder, seedLocally } from './send-seeds.ts';
import { deployedName, seedStack } from './stack-seeds.ts';

const MAX_SHOWN_REJECTIONS = 20;

/** Has the stack read an object itself. A file is first put in its bucket. Gives the crawl's id. */
export async function seedListOnStack(backend: StackBackend, order: SeedOrder, source: string): Promise<string> {
  const { config, ports } = backend;
  const key = SEEDS_PREFIX + randomUUID();
  if (!isS3Url(source)) await ports.store.put(key, createReadStream(source));
  const list = isS3Url(source) ? source : `s3://${config.bucket}/${config.prefix}${key}`;
  const crawl = await seedStack(backend, {
    ...order,
    spider: order.spider && (await deployedName(order.spider)),
    list,
  });
  note(`Crawl ${crawl} is reading ${source}. Any bad lines go to the table invalid_seeds.`);
  return crawl;
}

async function open(source: string): Promise<AsyncIterable<Uint8Array>> {
  if (!isS3Url(source)) return createReadStream(source);
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
  const { openS3Object } = await import('../../runtime/aws/objects.ts');
  const { chunks } = await openS3Object(source).catch((cause: Error) => {
    throw cause instanceof UsageError ? cause : new UsageError(`${source} cannot be read. ${cause.message}`, { cause });
  });
  return chunks;
}

/** Seeds a local crawl a part at a time. A run that is cut short can be repeated, as a crawl takes no URL twice. */
export async function seedListLocally(order: SeedOrder, source: string): Promise<{ crawl: string; bad: number }> {
  let [added, bad] = [0, 0];
  async function* parts(): AsyncGenerator<string[]> {
    for await (const read of listParts(source, await open(source))) {
      const { urls, rejections } = read();
      for (const { reason } of rejections) if (bad++ < MAX_SHOWN_REJECTIONS) note(oneLine(reason), 'red');
      added += urls.length;
      if (urls.length > 0) yield urls;
    }
    if (added === 0) throw new UsageError(`There is no URL to seed in ${source}.`);
  }
  const crawl = await seedLocally(order, parts());
  note(
    `Added ${counted(added, 'URL')} to crawl ${crawl}${bad > 0 ? `, and left out ${counted(bad, 'bad line')}` : ''}.`,
  );
  return { crawl, bad };
}
