import { stopCrawl } from '../../protocol/steering.ts';
import { withBackend } from '../backend.ts';
import { defineCommand } from '../command.ts';
import { stateOf } from '../crawl-state.ts';
import { stackOption } from '../options.ts';
import { runLocalCrawl } from '../run-local.ts';
import { crawlToSteer } from '../steer.ts';
import { note } from '../terminal.ts';
import { commandLine } from '../wording.ts';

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
