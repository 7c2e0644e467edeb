import { UsageError } from '../../base/errors.ts';
import { resumeCrawl } from '../../state/crawls.ts';
import { withBackend } from '../backend/backend.ts';
import { stateOf } from '../backend/crawl-state.ts';
import { crawlToSteer } from '../backend/steer.ts';
import { runLocalCrawl } from '../crawl/run-local.ts';
import { defineCommand } from '../input/command.ts';
import { stackOption } from '../input/options.ts';
import { note } from '../output/terminal.ts';
import { commandLine } from '../output/wording.ts';

export default defineCommand({
  summary: 'Continue a paused or interrupted crawl',
  description:
    'Without an ID, the one crawl that is open. A local crawl that no process is running is run by this command. ' +
    'It writes no output file: use "dragline crawl --crawl ID -o FILE" for that, or "dragline export" afterwards.',
  positionals: ['[ID]'],
  options: stackOption,
  examples: ['dragline resume poetry'],
  async run({ stack }, [given]) {
    const idle = await withBackend(stack, async (backend) => {
      const crawl = await crawlToSteer(backend, given);
      const { id } = crawl;
      if (stateOf(backend, crawl) === 'idle') return id;
      if (crawl.finish)
        throw new UsageError(
          `Crawl ${id} has finished. "${commandLine(backend, `retry ${id}`)}" takes up what it failed or left undone.`,
        );
      await resumeCrawl(backend.ports, id);
      note(
        `Crawl ${id} ${crawl.paused ? 'is resumed' : 'was not paused'}. Watch it with: ${commandLine(backend, `status ${id} --follow`)}`,
      );
      return undefined;
    });
    return idle === undefined ? 0 : runLocalCrawl({ crawl: idle });
  },
});
