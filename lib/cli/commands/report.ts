import { mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { checkWritable } from '../../results/export/file.ts';
import { STDOUT } from '../../results/export/output.ts';
import { listCrawls } from '../../state/crawls.ts';
import { findCrawl, snapshotOf, withBackend } from '../backend/backend.ts';
import { comparedResults } from '../backend/changes.ts';
import { stateOf } from '../backend/crawl-state.ts';
import { damageOption, leaveOut, resultsOf } from '../backend/open-results.ts';
import { countedResults } from '../backend/results.ts';
import { defineCommand } from '../input/command.ts';
import { stackOption } from '../input/options.ts';
import { note, write } from '../output/terminal.ts';
import { sampleChanges, trendOf } from '../report/changes.ts';
import { readFigures } from '../report/figures.ts';
import { reportPage } from '../report/page.ts';

export default defineCommand({
  summary: 'Write one HTML page about a crawl',
  description: 'Without an ID, the latest crawl.',
  positionals: ['[ID]'],
  options: {
    output: {
      type: 'string',
      short: 'o',
      value: 'FILE',
      help: 'Where to write it, instead of report-ID.html. - is stdout.',
    },
    ...damageOption,
    ...stackOption,
  },
  examples: ['dragline report', 'dragline report monday -o monday.html --stack Dragline'],
  run: ({ output, stack, 'skip-damaged': skipsDamaged }, [id]) =>
    withBackend(stack, async (backend) => {
      const results = { ...resultsOf(backend), onDamage: skipsDamaged ? leaveOut : undefined };
      const crawl = await findCrawl(backend, id);
      const path = output ?? `report-${crawl.id}.html`;
      if (path !== STDOUT) checkWritable(path);
      const { stats } = await snapshotOf(backend.ports.ledger, crawl);
      const figures = await readFigures(await countedResults(results, crawl));
      const changes = crawl.changes ? await sampleChanges(await comparedResults(results, crawl)) : undefined;
      const trend = trendOf(crawl, await listCrawls(backend.ports.ledger));
      const page = reportPage({ crawl, state: stateOf(backend, crawl), stack, stats, figures, changes, trend });
      if (path === STDOUT) return write(page);
      await mkdir(dirname(path), { recursive: true });
      await writeFile(path, page);
      note(`Wrote the report of crawl ${crawl.id} to ${path}.`);
    }),
});
