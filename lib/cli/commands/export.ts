import { counted } from '../../base/counted.ts';
import { UsageError } from '../../base/errors.ts';
import { parseOutput, STDOUT } from '../../results/export/output.ts';
import { tablesOf } from '../../results/tables/tables.ts';
import { exportKept } from '../archive/export.ts';
import { chunkResults, exportMarkdown } from '../backend/documents.ts';
import { damageOption, findStoredCrawl, withResults } from '../backend/open-results.ts';
import { checkOutputs, exportedResults, itemResults, pickTable, writeOutput } from '../backend/results.ts';
import { defineCommand } from '../input/command.ts';
import { outputOptions, stackOption } from '../input/options.ts';
import { note } from '../output/terminal.ts';

export default defineCommand({
  summary: "Write a crawl's items to a file",
  description:
    "Without an ID, the latest crawl. Without a file, it prints JSON Lines. A .warc.gz file gets the crawl's archive.",
  positionals: ['[ID]'],
  options: {
    ...outputOptions,
    table: {
      type: 'string',
      value: 'NAME',
      help: 'Only this table: one item type, or a system table such as requests.',
    },
    files: { type: 'string', value: 'FOLDER', help: "Copy the crawl's files into this folder." },
    markdown: { type: 'string', value: 'FOLDER', help: 'Write a Markdown file for each document, and an llms.txt.' },
    chunks: { type: 'boolean', help: 'Write the documents in chunks for a search index, in place of the items.' },
    'chunk-size': { type: 'string', value: 'N', help: 'The most characters in a chunk, in place of 2000.' },
    ...damageOption,
    ...stackOption,
  },
  examples: [
    'dragline export -o books.csv',
    'dragline export monday --table requests -O requests.parquet',
    'dragline export monday -o monday.warc.gz --files monday',
    'dragline export --markdown docs',
    'dragline export --chunks --chunk-size 1000 -O chunks.jsonl',
  ],
  run: (values, [id]) =>
    withResults(values, async (results) => {
      const crawl = await findStoredCrawl(results, id);
      const forRows = await exportKept(results.store, crawl, values);
      const { markdown, 'chunk-size': size, chunks } = values;
      if (!forRows && markdown === undefined && !chunks) return;
      const items = await itemResults(results, crawl);
      const table =
        values.table === undefined ? undefined : pickTable([...items.tables, ...tablesOf([])], values.table, crawl.id);
      if (size !== undefined && !chunks) throw new UsageError('--chunk-size goes with --chunks.');
      const chosen = table ? { ...items, tables: [table] } : await exportedResults(results, crawl);
      const rows = chunks ? chunkResults(chosen, size) : chosen;
      const source = { stack: values.stack, crawl: crawl.id, table: chunks ? 'chunks' : table?.name };
      const outputs = forRows ? await checkOutputs(forRows, source) : [];
      if (markdown !== undefined) {
        const count = await exportMarkdown(chosen, markdown);
        note(`Wrote ${counted(count, 'page')} of crawl ${crawl.id} and llms.txt to ${markdown}.`);
      }
      if (outputs.length === 0 && (markdown === undefined || chunks)) outputs.push(parseOutput(STDOUT, false));
      for (const output of outputs) {
        const count = await writeOutput(rows, output, source);
        if (output.path !== STDOUT)
          note(`Wrote ${counted(count, chunks ? 'chunk' : 'row')} of crawl ${crawl.id} to ${output.path}.`);
      }
      if (crawl.spider && !crawl.finish) note(`Crawl ${crawl.id} has not finished, so more rows may come.`, 'yellow');
    }),
});
