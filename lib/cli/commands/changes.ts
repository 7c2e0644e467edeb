import { counted } from '../../base/counted.ts';
import { UsageError } from '../../base/errors.ts';
import { DocumentRow } from '../../model/document.ts';
import { changeResults } from '../../results/edition/changes.ts';
import { parseOutput, STDOUT } from '../../results/export/output.ts';
import { publishedKey, readLatest } from '../../results/files/latest.ts';
import type { CrawlResults } from '../../results/tables/visible-rows.ts';
import { comparedResults } from '../backend/changes.ts';
import {
  damageOption,
  findStoredCrawl,
  type StoredCrawl,
  whichSpiderOption,
  withResults,
} from '../backend/open-results.ts';
import { checkOutputs, pickTable, writeOutput } from '../backend/results.ts';
import { chunkChangeResults } from '../export/chunk-changes.ts';
import { chunkSize } from '../export/documents.ts';
import { defineCommand } from '../input/command.ts';
import { outputOptions, stackOption } from '../input/options.ts';
import { changesLine, hasEnded, isHeld, isUnpublished, UNTRACKED } from '../output/summary.ts';
import { note } from '../output/terminal.ts';
import { commandLine } from '../output/wording.ts';

function whyNone(crawl: StoredCrawl, stack?: string): string | undefined {
  const { id, finish } = crawl;
  if (crawl.changes) return undefined;
  if (!finish) return 'it has not finished.';
  if (isUnpublished(crawl)) {
    const way = isHeld(crawl) ? `publish ${id}` : finish.stats.failed ? `retry ${id}` : undefined;
    return [
      `it ${isHeld(crawl) ? 'was held' : 'failed'}, and so was not published.`,
      ...finish.problems,
      `The next crawl to be published gives all that has changed since the last.${way ? ` To go on with this one, run: ${commandLine({ stack }, way)}` : ''}`,
    ].join('\n');
  }
  if (hasEnded(crawl)) return `it ${UNTRACKED}.`;
  const remedy = stack === undefined ? ` If its process was ended, run: dragline crawl --crawl ${id}` : '';
  return `they are still being worked out.${remedy}`;
}

/** Without the state, only the files can tell. */
async function whyNoneInFiles({ store, crawl, tables }: CrawlResults): Promise<string | undefined> {
  const latest = await readLatest(
    store,
    tables.flatMap(({ spiders }) => spiders),
  );
  const isPublished = latest.some(({ published_id: id }) => id === crawl.id) || (await store.get(publishedKey(crawl)));
  return isPublished ? undefined : 'it was not published.';
}

export default defineCommand({
  summary: 'Give the rows that a crawl added, changed and removed',
  description:
    'Without an ID, the latest crawl. They are what it did to <table>_current, so a crawl that failed has none. ' +
    'Without a file, it prints JSON Lines.',
  positionals: ['[ID]'],
  options: {
    ...outputOptions,
    table: { type: 'string', value: 'NAME', help: 'Only this item type.' },
    chunks: { type: 'boolean', help: "Give the changes to the documents' chunks, in place of the rows." },
    'chunk-size': { type: 'string', value: 'N', help: 'The most characters in a chunk, in place of 2000.' },
    ...whichSpiderOption,
    ...damageOption,
    ...stackOption,
  },
  examples: ['dragline changes', 'dragline changes tuesday --table books -O changes.csv'],
  run: (values, [id]) =>
    withResults(values, async (results) => {
      const size = chunkSize(values['chunk-size']);
      if (size !== undefined && !values.chunks) throw new UsageError('--chunk-size goes with --chunks.');
      if (values.chunks && values.table !== undefined) throw new UsageError('Give either --chunks or --table.');
      const crawl = await findStoredCrawl(results, id, values.spider);
      const all = await comparedResults(results, crawl);
      const why = crawl.spider === undefined ? await whyNoneInFiles(all) : whyNone(crawl, values.stack);
      if (why) throw new UsageError(`Crawl ${crawl.id} has no changes: ${why}`);
      const table = values.table === undefined ? undefined : pickTable(all.tables, values.table, `Crawl ${crawl.id}`);
      const documents = all.tables.find(({ name }) => name === DocumentRow.table);
      if (values.chunks && !documents)
        throw new UsageError(`Crawl ${crawl.id} has no documents. To store them, use: dragline crawl URL --content`);
      const rows = values.chunks
        ? chunkChangeResults(results, crawl, all, documents!, size)
        : changeResults(table ? { ...all, tables: [table] } : all);
      const source = {
        stack: values.stack,
        crawl: crawl.id,
        table: `${values.chunks ? 'chunks' : (table?.name ?? '')}.changes`,
      };
      const outputs = await checkOutputs(values, source);
      for (const output of outputs.length > 0 ? outputs : [parseOutput(STDOUT, false)]) {
        const count = await writeOutput(rows, output, source);
        if (output.path !== STDOUT) note(`Wrote ${counted(count, 'change')} of crawl ${crawl.id} to ${output.path}.`);
      }
      if (crawl.changes && !values.chunks) note(changesLine(crawl.changes, table?.name));
    }),
});
