import { counted } from '../../base/counted.ts';
import { UsageError } from '../../base/errors.ts';
import { gatherSeeds, writeReplaySeeds } from '../../download/archive/seeds.ts';
import { newCrawlId } from '../../stages/seed/seeding.ts';
import { readCrawl } from '../../state/crawls.ts';
import { describeDifferences } from '../archive/differences.ts';
import { prepareArchive } from '../archive/prepare.ts';
import { findCrawl, withBackend } from '../backend/backend.ts';
import { resultsOf } from '../backend/open-results.ts';
import { itemResults } from '../backend/results.ts';
import { runCrawl } from '../crawl/run-crawl.ts';
import { defineCommand } from '../input/command.ts';
import { downloadMissingOption, outputOptions, spiderInputOptions, stackOption } from '../input/options.ts';
import { note } from '../output/terminal.ts';

export default defineCommand({
  summary: "Run today's spider over the pages that a crawl archived",
  description:
    'Without an ID, the latest crawl. It must have been run with -s ARCHIVE=true. ' +
    "The new crawl has the old one's seeds, arguments and settings, uses no network, and ends by saying how its rows differ.",
  positionals: ['[ID]'],
  options: {
    ...spiderInputOptions,
    ...outputOptions,
    spider: { type: 'string', value: 'SPIDER', help: 'Run another spider over the pages: its name or its file.' },
    ...downloadMissingOption,
    crawl: { type: 'string', value: 'ID', help: 'Name the new crawl.' },
    ...stackOption,
  },
  examples: ['dragline reparse monday -O books.csv', 'dragline reparse monday --download-missing --stack Dragline'],
  async run(values, [given]) {
    const { stack, spider: target, arg: args } = values;
    const { original, owner, crawl } = await withBackend(stack, async (backend) => {
      const { ledger, store, clock } = backend.ports;
      const original = await findCrawl(backend, given);
      const owner = await prepareArchive(backend, original);
      const taken = values.crawl === undefined ? undefined : await readCrawl(ledger, values.crawl);
      if (taken && (taken.settings.replay !== owner.id || taken.id === original.id))
        throw new UsageError(`There is already a crawl ${taken.id}. Give the new one another name.`);
      const seeds = await gatherSeeds(store, [owner.id, ...(owner.retryOf ?? [])]);
      if (seeds.length > 0) await writeReplaySeeds(store, owner.id, seeds);
      return { original, owner, crawl: values.crawl ?? newCrawlId(clock, original.spider) };
    });
    if (!original.finish) note(`Crawl ${original.id} has not finished. Only what it has stored is reparsed.`, 'yellow');
    const missing = values['download-missing'] ? ['REPLAY_DOWNLOAD_MISSING=true'] : [];
    const settings = [`REPLAY=${owner.id}`, ...missing, ...values.set];
    const code = await runCrawl(stack, { target, reparse: original.id, crawl, args, settings, outputs: values });
    await withBackend(stack, async (backend) => {
      const reparsed = await findCrawl(backend, crawl);
      if (!reparsed.finish) return;
      const blanked = reparsed.finish.stats['archive/blanked'];
      if (blanked) {
        const pages = `${counted(blanked, 'page')} had [secret …] in the place of a credential, and rows may too`;
        note(`In the archive, ${pages}. -s LOG_LEVEL=DEBUG lists them.`, 'yellow');
      }
      const results = resultsOf(backend);
      const lines = await describeDifferences(
        await itemResults(results, original),
        await itemResults(results, reparsed),
      );
      if (lines.length > 0) note(`Compared with crawl ${original.id}:\n${lines.join('\n').replace(/^/gm, '  ')}`);
    });
    return code;
  },
});
