import { stopCrawl } from '../../state/crawls.ts';
import { withBackend } from '../backend/backend.ts';
import { stateOf } from '../backend/crawl-state.ts';
import { crawlToSteer } from '../backend/steer.ts';
import { runLocalCrawl } from '../crawl/run-local.ts';
import { defineCommand } from '../input/command.ts';
import { stackOption } from '../input/options.ts';
import { note } from '../output/terminal.ts';
import { commandLine } from '../output/wording.ts';

export default defineCommand({
  summary: 'End a crawl early, keeping what it has stored',
  description:
    'Without an ID, the one crawl that is open. Its waiting requests are recorded as skipped, and it finishes with the reason "stopped".',
  positionals: ['[ID]'],
  options: stackOption,
  examples: ['dragline stop poetry'],
  async run({ stack }, [given]) {
    const idle = await withBackend(stack, async (backend) => {
      const crawl = await stopCrawl(backend.ports, (await crawlToSteer(backend, given)).id, 'stopped');
      const { id } = crawl;
      if (stateOf(backend, crawl) === 'idle') return id;
      note(
        crawl.finish
          ? `Crawl ${id} has already finished.`
          : `Crawl ${id} is stopping. Watch it with: ${commandLine(backend, `status ${id} --follow`)}`,
      );
      return undefined;
    });
    // Something has to settle the waiting requests. Whether the crawl then counts as failed, the stop has worked.
    return idle === undefined ? 0 : runLocalCrawl({ crawl: idle }).then((code) => (code === 1 ? 0 : code));
  },
});
