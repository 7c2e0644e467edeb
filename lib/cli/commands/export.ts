import { counted } from '../../base/counted.ts';
import { UsageError } from '../../base/errors.ts';
import { parseOutput, STDOUT } from '../../results/export/output.ts';
import { withRecordColumns } from '../../results/tables/records.ts';
import { type Table, tablesOf } from '../../results/tables/tables.ts';
import type { CrawlResults } from '../../results/tables/visible-rows.ts';
import { warcOutput } from '../archive/export-warc.ts';
import { exportKept } from '../archive/export.ts';
import { currentResults } from '../export/current.ts';
import { chunkResults, exportMarkdown } from '../export/documents.ts';
import {
  damageOption,
  findStoredCrawl,
  type Results,
  type StoredCrawl,
  whichSpiderOption,
  withResults,
} from '../backend/open-results.ts';
import {
  checkOutputs,
  countedResults,
  exportedResults,
  forExport,
  itemResults,
  pickTable,
  writeOutput,
} from '../backend/results.ts';
import { defineCommand } from '../input/command.ts';
import { outputOptions, stackOption } from '../input/options.ts';
import { isUnpublished, UNPUBLISHED, UNTRACKED } from '../output/summary.ts';
import { note } from '../output/terminal.ts';

/** The table that `--table` names, if any, and the rows to write: the crawl's own, or else the current ones. */
async function choose(
  results: Results,
  crawl: StoredCrawl,
  current: CrawlResults | undefined,
  name: string | undefined,
): Promise<[Table | undefined, CrawlResults]> {
  if (name === undefined && !current) return [undefined, await exportedResults(results, crawl)];
  if (name === undefined) return [undefined, await withRecordColumns(await forExport(results, current!, crawl))];
  const all = current ?? (await itemResults(results, crawl));
  const table = current
    ? pickTable(all.tables, name, '--current')
    : pickTable([...all.tables, ...tablesOf([])], name, `Crawl ${crawl.id}`);
  return [table, await withRecordColumns({ ...all, tables: [table] })];
}

export default defineCommand({
  summary: "Write a crawl's items, or the current rows, to a file",
  description:
    "Without an ID, the latest crawl. Without a file, it prints JSON Lines. A .warc.gz file gets the crawl's archive. " +
    "--current and --markdown give all that the crawl's spider has now, and for the built-in spider only that crawl's site.",
  positionals: ['[ID]'],
  options: {
    ...outputOptions,
    current: { type: 'boolean', help: "Write the current rows, in place of the crawl's own." },
    all: { type: 'boolean', help: 'With --current or --markdown, every site that the built-in spider has crawled.' },
    ...whichSpiderOption,
    table: {
      type: 'string',
      value: 'NAME',
      help: 'Only this table: one item type, or a system table such as requests.',
    },
    files: { type: 'string', value: 'FOLDER', help: "Copy the crawl's files into this folder." },
    markdown: {
      type: 'string',
      value: 'FOLDER',
      help: 'Keep in this folder a Markdown file for each current page, and an llms.txt.',
    },
    chunks: { type: 'boolean', help: 'Write the documents in chunks for a search index, in place of the items.' },
    'chunk-size': { type: 'string', value: 'N', help: 'The most characters in a chunk, in place of 2000.' },
    ...damageOption,
    ...stackOption,
  },
  examples: [
    'dragline export -o books.csv',
    'dragline export --current --spider books -O books.csv',
    'dragline export monday --table requests -O requests.parquet',
    'dragline export monday -o monday.warc.gz --files monday',
    'dragline export --markdown docs',
    'dragline export --chunks --chunk-size 1000 -O chunks.jsonl',
  ],
  run: (values, [id]) =>
    withResults(values, async (results) => {
      const { markdown, 'chunk-size': size, chunks, all, stack } = values;
      if (size !== undefined && !chunks) throw new UsageError('--chunk-size goes with --chunks.');
      const needsCurrent = values.current || markdown !== undefined;
      if (all && !needsCurrent) throw new UsageError('--all goes with --current or --markdown.');
      if (
        values.current &&
        (values.files !== undefined || [...values.output, ...values['overwrite-output']].some(warcOutput))
      )
        throw new UsageError('An archive and files belong to one crawl, so they do not go with --current.');
      const crawl = await findStoredCrawl(results, id, values.spider);
      const forRows = await exportKept(results.store, crawl, values);
      if (!forRows && markdown === undefined && !chunks) return;
      const current = needsCurrent ? await currentResults(results, crawl, all) : undefined;
      if (values.current && !current!.isPublished)
        throw new UsageError(
          `There are no current rows, as neither crawl ${crawl.id} nor one like it has been published. For its own rows, leave out --current.`,
        );
      const snapshot = values.current ? current : undefined;
      const isPartial = !snapshot && Boolean(crawl.finish?.stats.items_unchanged);
      const forWhole = 'For the whole site, add --current.';
      if (chunks && isPartial && !crawl.finish!.stats.items)
        throw new UsageError(`Crawl ${crawl.id} stored nothing, as no page had changed. ${forWhole}`);
      const [table, chosen] = await choose(results, crawl, snapshot, values.table);
      const rows = chunks
        ? chunkResults(table ? chosen : (snapshot ?? (await countedResults(results, crawl))), size)
        : chosen;
      const source = { stack, crawl: snapshot?.owner ?? crawl.id, table: chunks ? 'chunks' : table?.name };
      const outputs = forRows ? await checkOutputs(forRows, source) : [];
      if (markdown !== undefined) await exportMarkdown(await countedResults(results, crawl), crawl, current!, markdown);
      if (outputs.length === 0 && (markdown === undefined || chunks)) outputs.push(parseOutput(STDOUT, false));
      for (const output of outputs) {
        const count = await writeOutput(rows, output, source);
        const what = snapshot
          ? counted(count, chunks ? 'current chunk' : 'current row')
          : `${counted(count, chunks ? 'chunk' : 'row')} of crawl ${crawl.id}`;
        if (output.path !== STDOUT) note(`Wrote ${what} to ${output.path}.`);
      }
      if (crawl.spider && !crawl.finish) note(`Crawl ${crawl.id} has not finished, so more rows may come.`, 'yellow');
      else if (isUnpublished(crawl)) note(`Crawl ${crawl.id} failed. ${UNPUBLISHED}`, 'yellow');
      else if (snapshot && crawl.changes === null)
        note(`Crawl ${crawl.id} ${UNTRACKED}, so its rows are not among them.`, 'yellow');
      else if (isPartial && outputs.length > 0 && table?.name !== 'requests')
        note(`Crawl ${crawl.id} stored only the pages that had changed. ${forWhole}`, 'yellow');
    }),
});
