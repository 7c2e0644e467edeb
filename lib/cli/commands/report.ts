import { mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { checkWritable } from '../../export/file.ts';
import { STDOUT } from '../../export/output.ts';
import { readFigures } from '../report/figures.ts';
import { findCrawl, snapshotOf, withBackend } from '../backend.ts';
import { defineCommand } from '../command.ts';
import { stateOf } from '../crawl-state.ts';
import { stackOption } from '../options.ts';
import { reportPage } from '../report/page.ts';
import { itemResults } from '../results.ts';
import { note, write } from '../terminal.ts';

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
    ...stackOption,
  },
  examples: ['dragline report', 'dragline report monday -o monday.html --stack Dragline'],
  run: ({ output, stack }, [id]) =>
    withBackend(stack, async (backend) => {
      const crawl = await findCrawl(backend, id);
      const path = output ?? `report-${crawl.id}.html`;
      if (path !== STDOUT) checkWritable(path);
      const { stats } = await snapshotOf(backend.ports.ledger, crawl);
      const figures = await readFigures(await itemResults(backend, crawl));
      const page = reportPage({ crawl, state: stateOf(backend, crawl), stack, stats, figures });
      if (path === STDOUT) return write(page);
      await mkdir(dirname(path), { recursive: true });
      await writeFile(path, page);
      note(`Wrote the report of crawl ${crawl.id} to ${path}.`);
    }),
});
