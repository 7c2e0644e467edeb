import { UsageError } from '../../base/errors.ts';
import { pauseCrawl } from '../../state/crawls.ts';
import { withBackend } from '../backend/backend.ts';
import { crawlToSteer } from '../backend/steer.ts';
import { defineCommand } from '../input/command.ts';
import { stackOption } from '../input/options.ts';
import { note } from '../output/terminal.ts';
import { commandLine } from '../output/wording.ts';

export default defineCommand({
  summary: "Hold a crawl's downloads until it is resumed",
  description: 'Without an ID, the one crawl that is open. Pages already downloaded are still parsed and stored.',
  positionals: ['[ID]'],
  options: stackOption,
  examples: ['dragline pause poetry'],
  run: ({ stack }, [given]) =>
    withBackend(stack, async (backend) => {
      const { id, finish, stopping } = await pauseCrawl(backend.ports, (await crawlToSteer(backend, given)).id);
      if (finish || stopping)
        throw new UsageError(`Crawl ${id} ${finish ? 'has finished' : 'is stopping'}, so there is nothing to pause.`);
      note(`Crawl ${id} is paused. Continue with: ${commandLine(backend, `resume ${id}`)}`);
    }),
});
