import { setTimeout as sleep } from 'node:timers/promises';
import { toError } from '../../base/errors.ts';
import type { Crawl } from '../../model/crawl.ts';
import { acceptCrawl } from '../../results/edition/accept.ts';
import type { Project } from '../../worker/worker.ts';
import { findCrawl, type LocalBackend, withBackend } from '../backend/backend.ts';
import { destinationsOf } from '../../delivery/status.ts';
import { targetOf } from '../backend/spider-files.ts';
import { STACK_POLL_MS } from '../crawl/follow.ts';
import { defineCommand } from '../input/command.ts';
import { stackOption } from '../input/options.ts';
import { resolveTarget } from '../input/target.ts';
import { Failed } from '../output/explain.ts';
import { logToTerminal } from '../output/log.ts';
import { changesLine } from '../output/summary.ts';
import { note } from '../output/terminal.ts';

/** A crawl can be published without its spider, which only has to say where to deliver. */
async function projectOf({ ports }: LocalBackend, crawl: Crawl): Promise<Project> {
  try {
    return (await resolveTarget(await targetOf(ports.ledger, crawl))).project;
  } catch (error) {
    if ((await destinationsOf(ports, crawl.spider)).length > 0)
      note(`Nothing is delivered until you run "dragline deliver". ${toError(error).message}`, 'yellow');
    return { spiders: [] };
  }
}

async function sweepHere({ ports }: LocalBackend, id: string, project: Project): Promise<void> {
  const { folderWorker } = await import('../../runtime/local/crawl.ts');
  const { sweepCrawl } = await import('../../stages/sweep/index.ts');
  // Two drafts of one crawl would delete each other's files.
  const unlock = (await import('../../runtime/local/lock.ts')).lockCrawl(ports.disk, id);
  await sweepCrawl(folderWorker(ports, project, logToTerminal), id).finally(unlock);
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
      let project: Project | undefined;
      while (!crawl.notified) {
        await (backend.stack === undefined
          ? sweepHere(backend, id, (project ??= await projectOf(backend, crawl)))
          : sleep(STACK_POLL_MS));
        crawl = await findCrawl(backend, id);
      }
      const { problems } = crawl.finish!;
      if (problems.length > 0)
        throw new Failed(
          [`Crawl ${id} was ${crawl.changes ? 'published, but not delivered' : 'not published'}.`, ...problems].join(
            '\n',
          ),
        );
      note(`Published crawl ${id}.${crawl.changes ? ` ${changesLine(crawl.changes)}` : ''}`, 'green');
    }),
});
