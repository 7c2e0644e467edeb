import { counted, formatCount } from '../../base/counted.ts';
import { UsageError } from '../../base/errors.ts';
import type { Ledger } from '../../ports/ledger.ts';
import { isGone } from '../../state/retention.ts';
import { listRows } from '../../state/rows.ts';
import { findCrawl, withBackend } from '../backend/backend.ts';
import { defineCommand } from '../input/command.ts';
import { jsonOption, stackOption } from '../input/options.ts';
import { note, oneLine, print } from '../output/terminal.ts';
import { commandLine } from '../output/wording.ts';

const EXAMPLES = 3;

interface Cause {
  readonly reason: string;
  count: number;
  /** A failure of the spider's start has no URL. */
  readonly requests: { url: string | null; referrer: string | null; error: string | null }[];
}

/** Read from the ledger, which costs no query and is right while the crawl still runs. The commonest cause is first. */
async function readCauses(ledger: Ledger, crawl: string, limit: number): Promise<Cause[]> {
  const causes = new Map<string, Cause>();
  for await (const rows of listRows(ledger, crawl)) {
    for (const { state, job, report } of rows) {
      if (state !== 'failed') continue;
      const { reason = 'unknown', error = null } = report ?? {};
      const cause = causes.get(reason) ?? { reason, count: 0, requests: [] };
      causes.set(reason, cause);
      const page = job.kind === 'page' ? job : undefined;
      if (++cause.count <= limit)
        cause.requests.push({ url: page?.request.url ?? null, referrer: page?.referrer ?? null, error });
    }
  }
  return [...causes.values()].sort((a, b) => b.count - a.count || (a.reason < b.reason ? -1 : 1));
}

function causeText({ reason, count, requests }: Cause): string {
  const lines = requests.flatMap(({ url, referrer, error }, index) => [
    `  ${url ?? '(start requests)'}${referrer ? `  (from ${referrer})` : ''}`,
    ...(error && error !== requests[index - 1]?.error ? [`    ${error}`] : []),
  ]);
  if (count > requests.length) lines.push(`  and ${formatCount(count - requests.length)} more, which --all lists`);
  return [`${reason}: ${counted(count, 'request')}`, ...lines].map(oneLine).join('\n');
}

export default defineCommand({
  summary: "List a crawl's failed requests, grouped by cause",
  description: 'Without an ID, the latest crawl.',
  positionals: ['[ID]'],
  options: {
    all: { type: 'boolean', help: `List every request, not ${EXAMPLES} of each cause.` },
    ...jsonOption,
    ...stackOption,
  },
  examples: ['dragline failures', 'dragline failures poetry --all --json'],
  run: ({ all, json, stack }, [given]) =>
    withBackend(stack, async (backend) => {
      const crawl = await findCrawl(backend, given);
      const { id, finish } = crawl;
      if (isGone(crawl, backend.ports.clock.now())) {
        const sql = `SELECT url, reason FROM requests WHERE crawl_id = '${id}' AND outcome = 'failed'`;
        throw new UsageError(
          `Crawl ${id} was deleted or has expired. Its results still tell: ${commandLine(backend, `query "${sql}"`)}`,
        );
      }
      const causes = await readCauses(backend.ports.ledger, id, all ? Infinity : EXAMPLES);
      if (json) return print(JSON.stringify(causes, null, 2));
      if (causes.length === 0) return note(`No request of crawl ${id} has failed.`);
      await print(causes.map(causeText).join('\n\n'));
      if (finish) note(`\nNext: ${commandLine(backend, `retry ${id}`)}`);
    }),
});
