import { UsageError } from '../../base/errors.ts';
import { readCrawl } from '../../state/crawls.ts';
import { isGone } from '../../state/retention.ts';
import { findCrawl, withBackend } from '../backend/backend.ts';
import { runCrawl } from '../crawl/run-crawl.ts';
import { defineCommand } from '../input/command.ts';
import { outputOptions, settingOption, stackOption } from '../input/options.ts';
import { Failed } from '../output/explain.ts';
import { isHeld } from '../output/summary.ts';
import { note } from '../output/terminal.ts';
import { commandLine } from '../output/wording.ts';

export default defineCommand({
  summary: 'Run a new crawl from what a finished one failed or left undone',
  description:
    "Without an ID, the latest crawl. The new crawl has the old one's arguments and settings, and does not fetch again what that one did. The two are judged and published as one.",
  positionals: ['[ID]'],
  options: {
    ...settingOption,
    ...outputOptions,
    crawl: { type: 'string', value: 'ID', help: 'Name the new crawl.' },
    ...stackOption,
  },
  examples: ['dragline retry', 'dragline retry poetry -s DOWNLOAD_TIMEOUT=600'],
  async run(values, [given]) {
    const { stack, crawl, set: settings } = values;
    const { id, finish, changes, hasGone } = await withBackend(stack, async (backend) => {
      const earlier = await findCrawl(backend, given);
      const taken = crawl === undefined ? undefined : await readCrawl(backend.ports.ledger, crawl);
      if (taken && taken.retryOf?.[0] !== earlier.id)
        throw new UsageError(`There is already a crawl ${taken.id}. Give the new one another name.`);
      return { ...earlier, hasGone: isGone(earlier, backend.ports.clock.now()) };
    });
    if (!finish)
      throw new UsageError(`Crawl ${id} has not finished. Continue it with: ${commandLine({ stack }, `resume ${id}`)}`);
    if (hasGone)
      throw new UsageError(`Crawl ${id} was deleted or has expired, so it cannot be retried. Start a new crawl.`);
    const nothing = `No request of crawl ${id} failed, so there is nothing to retry.`;
    const isDone = finish.reason === 'finished' && !finish.stats.failed;
    if (isDone && (changes || finish.problems.length === 0)) return note(nothing);
    if (isDone && isHeld({ finish }))
      throw new Failed(`${nothing} Crawl again, or accept it with: ${commandLine({ stack }, `publish ${id}`)}`);
    return runCrawl(stack, { retry: id, crawl, settings, outputs: values });
  },
});
