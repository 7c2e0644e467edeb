import { UsageError } from '../../base/errors.ts';
import { deleteCrawl } from '../../state/retention.ts';
import { findCrawl, withBackend } from '../backend/backend.ts';
import { deleteLocalLog } from '../backend/local-logs.ts';
import { defineCommand } from '../input/command.ts';
import { stackOption } from '../input/options.ts';
import { note } from '../output/terminal.ts';
import { commandLine } from '../output/wording.ts';

export default defineCommand({
  summary: "Remove a finished crawl's working state, keeping its results",
  description: 'Its rows can still be queried and exported, but "failures" and "retry" no longer work on it.',
  positionals: ['<ID...>'],
  options: stackOption,
  examples: ['dragline delete poetry'],
  run: ({ stack }, ids) =>
    withBackend(stack, async (backend) => {
      const crawls = await Promise.all(ids.map((id) => findCrawl(backend, id)));
      const open = crawls.find(({ finish }) => !finish);
      if (open)
        throw new UsageError(
          `Crawl ${open.id} has not finished. End it first with: ${commandLine(backend, `stop ${open.id}`)}`,
        );
      for (const { id } of crawls) {
        await deleteCrawl(backend.ports, id);
        if (stack === undefined) deleteLocalLog(id);
        note(`Deleted the working state of crawl ${id}. Its results are kept.`);
      }
    }),
});
