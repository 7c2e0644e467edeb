import { setTimeout as sleep } from 'node:timers/promises';
import { acceptCrawl } from '../../results/edition/accept.ts';
import { findCrawl, type LocalBackend, withBackend } from '../backend/backend.ts';
import { STACK_POLL_MS } from '../crawl/follow.ts';
import { defineCommand } from '../input/command.ts';
import { stackOption } from '../input/options.ts';
import { Failed } from '../output/explain.ts';
import { logToTerminal } from '../output/log.ts';
import { changesLine } from '../output/summary.ts';
import { note } from '../output/terminal.ts';

async function sweepHere({ ports }: LocalBackend, id: string): Promise<void> {
  const { localWorker } = await import('../../runtime/local/crawl.ts');
  const { sweepCrawl } = await import('../../stages/sweep/index.ts');
  // Two drafts of one crawl would delete each other's files.
  const unlock = (await import('../../runtime/local/lock.ts')).lockCrawl(ports.disk, id);
  await sweepCrawl(localWorker(ports, { spiders: [] }, logToTerminal), id).finally(unlock);
}

export default defineCommand({
  summary: 'Accept a crawl that was held or failed, as when the site has really shrunk',
  description:
    'Its rows become the current ones, and it gets its changes. It is refused if a later crawl of the same scope has been published.',
  positionals: ['<ID>'],
  options: stackOption,
  examples: ['dragline publish tuesday', 'dragline publish tuesday --stack Dragline'],
  run: ({ stack }, [given]) =>
    withBackend(stack, async (backend) => {
      const { id } = await findCrawl(backend, given);
      let crawl = await acceptCrawl(backend.ports, id);
      note(`Publishing crawl ${id}.`, 'bold');
      while (!crawl.notified) {
        await (backend.stack === undefined ? sweepHere(backend, id) : sleep(STACK_POLL_MS));
        crawl = await findCrawl(backend, id);
      }
      const { problems } = crawl.finish!;
      if (problems.length > 0) throw new Failed([`Crawl ${id} was not published.`, ...problems].join('\n'));
      note(`Published crawl ${id}.${crawl.changes ? ` ${changesLine(crawl.changes)}` : ''}`, 'green');
    }),
});
