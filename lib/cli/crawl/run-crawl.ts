import { runLocalCrawl } from './run-local.ts';
import type { CrawlOrder } from './thread-messages.ts';

/** Runs a crawl here, or starts it on a stack and follows it. Gives the exit code. */
export async function runCrawl(stack: string | undefined, order: CrawlOrder): Promise<number> {
  if (stack === undefined) return runLocalCrawl(order);
  const [{ openStackBackend }, { runStackCrawl }] = await Promise.all([
    import('../backend/backend.ts'),
    import('./run-on-stack.ts'),
  ]);
  return runStackCrawl(await openStackBackend(stack), order);
}
