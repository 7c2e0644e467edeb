import { existsSync } from 'node:fs';
import { UsageError } from '../../base/errors.ts';
import { suggest } from '../../base/suggest.ts';
import type { Crawl } from '../../model/crawl.ts';
import type { Ledger } from '../../ports/ledger.ts';
import type { Stack } from '../../runtime/aws/stack.ts';
import type { LocalPorts } from '../../runtime/local/ports.ts';
import { readCounters } from '../../state/counters.ts';
import { listCrawls, readCrawl } from '../../state/crawls.ts';
import type { Snapshot } from '../output/summary.ts';
import { commandLine } from '../output/wording.ts';

/** Holds local crawls and their results, under the current folder. */
export const STATE_FOLDER = '.dragline';

export interface LocalBackend {
  readonly stack?: undefined;
  readonly ports: LocalPorts;
}

export interface StackBackend extends Stack {
  /** As it was typed. */
  readonly stack: string;
}

/** Where crawls live: the local folder, or a deployed stack. */
export type Backend = LocalBackend | StackBackend;

export function noCrawlsHere(): UsageError {
  return new UsageError(
    'Nothing has been crawled in this folder. Run "dragline crawl" first, go to the folder where you did, or add --stack NAME.',
  );
}

/** Runs `act` on the local folder, which is made only if `create` says so. */
export async function withLocal<T>(act: (backend: LocalBackend) => Promise<T>, { create = false } = {}): Promise<T> {
  if (!create && !existsSync(STATE_FOLDER)) throw noCrawlsHere();
  const ports = await (await import('../../runtime/local/ports.ts')).openFolder(STATE_FOLDER);
  try {
    return await act({ ports });
  } finally {
    await ports.disk.close();
  }
}

export async function openStackBackend(stack: string): Promise<StackBackend> {
  // On Node 20 the SDK would put eight lines about its future releases before every command's output.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
  return { stack, ...(await (await import('../../runtime/aws/stack.ts')).openStack(stack)) };
}

/** Runs `act` on the stack of that name, or with no name on the local folder. */
export async function withBackend<T>(
  stack: string | undefined,
  act: (backend: Backend) => Promise<T>,
  options?: { create?: boolean },
): Promise<T> {
  return stack === undefined ? withLocal(act, options) : act(await openStackBackend(stack));
}

/** The crawl with this id, or with none the latest. */
export async function findCrawl(
  backend: { stack?: string; ports: { ledger: Ledger } },
  id: string | undefined,
): Promise<Crawl> {
  const named = id === undefined ? undefined : await readCrawl(backend.ports.ledger, id);
  if (named) return named;
  const crawls = await listCrawls(backend.ports.ledger);
  if (!crawls[0])
    throw new UsageError(`There are no crawls yet. Start one with "${commandLine(backend, 'crawl URL')}".`);
  if (id === undefined) return crawls[0];
  const near = suggest(
    id,
    crawls.map((crawl) => crawl.id),
  );
  throw new UsageError(`There is no crawl ${id}.${near || ` "${commandLine(backend, 'crawls')}" lists them.`}`);
}

/** A finished crawl carries its exact counts. One that is open has only its counters. */
export async function snapshotOf(ledger: Ledger, crawl: Crawl): Promise<Snapshot> {
  return { crawl, stats: crawl.finish?.stats ?? (await readCounters(ledger, crawl.id)) };
}

export async function snapshot(ledger: Ledger, id: string): Promise<Snapshot> {
  return snapshotOf(ledger, await findCrawl({ ports: { ledger } }, id));
}
