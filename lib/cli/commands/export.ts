import { counted } from '../../base/counted.ts';
import { UsageError } from '../../base/errors.ts';
import { suggest } from '../../base/suggest.ts';
import { parseOutput, STDOUT } from '../../export/output.ts';
import type { Crawl } from '../../protocol/crawls.ts';
import { type Table, tablesOf } from '../../results/tables.ts';
import { type Backend, findCrawl, withBackend } from '../backend.ts';
import { defineCommand } from '../command.ts';
import { outputOptions, stackOption } from '../options.ts';
import { checkOutputs, itemResults, writeOutput } from '../results.ts';
import { note } from '../terminal.ts';

async function findTable(backend: Backend, crawl: Crawl, name: string): Promise<Table> {
  const tables = [...(await itemResults(backend, crawl)).tables, ...tablesOf([])];
  const table = tables.find((each) => each.name === name.toLowerCase());
  if (table) return table;
  const names = tables.map((each) => each.name);
  throw new UsageError(
    `Crawl ${crawl.id} has no table ${name}.${suggest(name, names) || ` It has: ${names.join(', ')}.`}`,
  );
}

export default defineCommand({
  summary: "Write a crawl's items to a file",
  description: 'Without an ID, the latest crawl. Without a file, it prints JSON Lines.',
  positionals: ['[ID]'],
  options: {
    ...outputOptions,
    table: {
      type: 'string',
      value: 'NAME',
      help: 'Only this table: one item type, or a system table such as requests.',
    },
    ...stackOption,
  },
  examples: ['dragline export -o books.csv', 'dragline export monday --table requests -O requests.parquet'],
  run: (values, [id]) =>
    withBackend(values.stack, async (backend) => {
      const crawl = await findCrawl(backend, id);
      const table = values.table === undefined ? undefined : await findTable(backend, crawl, values.table);
      const outputs = await checkOutputs(values, { stack: values.stack, crawl: crawl.id, table: table?.name });
      for (const output of outputs.length > 0 ? outputs : [parseOutput(STDOUT, false)]) {
        const count = await writeOutput(backend, crawl, output, table);
        if (output.path !== STDOUT) note(`Wrote ${counted(count, 'row')} of crawl ${crawl.id} to ${output.path}.`);
      }
      if (!crawl.finish) note(`Crawl ${crawl.id} has not finished, so more rows may come.`, 'yellow');
    }),
});
