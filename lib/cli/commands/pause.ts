import { UsageError } from '../../base/errors.ts';
import { pauseCrawl } from '../../protocol/steering.ts';
import { withBackend } from '../backend.ts';
import { defineCommand } from '../command.ts';
import { stackOption } from '../options.ts';
import { crawlToSteer } from '../steer.ts';
import { note } from '../terminal.ts';
import { commandLine } from '../wording.ts';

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
