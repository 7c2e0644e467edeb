import type { Options, Values } from './command.ts';
import type { Output } from './outputs.ts';
import { runLocalCrawl } from './run-local.ts';
import type { CrawlOrder } from './thread-messages.ts';

export const outputOptions = {
  output: {
    type: 'string',
    short: 'o',
    multiple: true,
    value: 'FILE',
    help: 'Add the items to a file: .jsonl, .json, .csv, .xml, .parquet or .html.',
  },
  'overwrite-output': {
    type: 'string',
    short: 'O',
    multiple: true,
    value: 'FILE',
    help: 'The same, replacing the file.',
  },
} as const satisfies Options;

export function outputsOf(values: Values<typeof outputOptions>): Output[] {
  return [
    ...values.output.map((path) => ({ path, overwrite: false })),
    ...values['overwrite-output'].map((path) => ({ path, overwrite: true })),
  ];
}

/** Runs a crawl here, or starts it on a stack and follows it. Gives the exit code. */
export async function runCrawl(stack: string | undefined, order: CrawlOrder): Promise<number> {
  if (stack === undefined) return runLocalCrawl(order);
  const [{ openStackBackend }, { runStackCrawl }] = await Promise.all([
    import('./backend.ts'),
    import('./run-on-stack.ts'),
  ]);
  return runStackCrawl(await openStackBackend(stack), order);
}
