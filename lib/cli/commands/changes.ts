import { counted } from '../../base/counted.ts';
import { UsageError } from '../../base/errors.ts';
import { changeResults } from '../../results/edition/changes.ts';
import { parseOutput, STDOUT } from '../../results/export/output.ts';
import { comparedResults } from '../backend/changes.ts';
import { damageOption, findStoredCrawl, type StoredCrawl, withResults } from '../backend/open-results.ts';
import { checkOutputs, pickTable, writeOutput } from '../backend/results.ts';
import { defineCommand } from '../input/command.ts';
import { outputOptions, stackOption } from '../input/options.ts';
import { changesLine } from '../output/summary.ts';
import { note } from '../output/terminal.ts';

function whyNone({ id, spider, finish, notified, changes }: StoredCrawl, stack?: string): string | undefined {
  // Without the state, only the files can tell.
  if (spider === undefined || changes) return undefined;
  if (!finish) return 'it has not finished';
  if (changes === null) return 'TRACK_CHANGES was off, or a file was damaged when it finished';
  if (notified) return "they will be worked out at its spider's next finish";
  const remedy = stack === undefined ? `. If its process was ended, run "dragline crawl --crawl ${id}"` : '';
  return `they are still being worked out${remedy}`;
}

export default defineCommand({
  summary: 'Give the rows that a crawl added, changed and removed',
  description:
    "Without an ID, the latest crawl. It is compared with what its spider's earlier crawls left in <table>_current. " +
    'Without a file, it prints JSON Lines.',
  positionals: ['[ID]'],
  options: {
    ...outputOptions,
    table: { type: 'string', value: 'NAME', help: 'Only this item type.' },
    ...damageOption,
    ...stackOption,
  },
  examples: ['dragline changes', 'dragline changes tuesday --table books -O changes.csv'],
  run: (values, [id]) =>
    withResults(values, async (results) => {
      const crawl = await findStoredCrawl(results, id);
      const why = whyNone(crawl, values.stack);
      if (why) throw new UsageError(`The changes of crawl ${crawl.id} are not known: ${why}.`);
      const all = await comparedResults(results, crawl);
      const table = values.table === undefined ? undefined : pickTable(all.tables, values.table, crawl.id);
      const source = { stack: values.stack, crawl: crawl.id, table: `${table?.name ?? ''}.changes` };
      const outputs = await checkOutputs(values, source);
      for (const output of outputs.length > 0 ? outputs : [parseOutput(STDOUT, false)]) {
        const count = await writeOutput(changeResults(table ? { ...all, tables: [table] } : all), output, source);
        if (output.path !== STDOUT) note(`Wrote ${counted(count, 'change')} of crawl ${crawl.id} to ${output.path}.`);
      }
      if (crawl.changes) note(changesLine(crawl.changes, table?.name));
    }),
});
