import { counted } from '../../base/counted.ts';
import { UsageError } from '../../base/errors.ts';
import { sha1 } from '../../base/hash.ts';
import { suggest } from '../../base/suggest.ts';
import { STDOUT } from '../../results/export/output.ts';
import { cellText, csvLine, jsonText, shorten } from '../../results/export/text.ts';
import { readLatest } from '../../results/files/latest.ts';
import { namedQueries } from '../../results/sql/named-queries.ts';
import { asTable, distinctNames, type QueryResult, type Value } from '../../results/sql/query-result.ts';
import { damageOption, findStoredCrawl, type Results, withResults } from '../backend/open-results.ts';
import { checkOutputs, listTables, runQuery, writeOutput } from '../backend/results.ts';
import { withInterrupts } from '../crawl/interrupts.ts';
import { defineCommand } from '../input/command.ts';
import { outputOptions, stackOption } from '../input/options.ts';
import { formatTable } from '../output/table.ts';
import { note, print, write } from '../output/terminal.ts';

/** One long text would otherwise widen every line of a table. */
const MAX_CELL_LENGTH = 120;

function tableCell(value: Value): string {
  return value === null ? 'NULL' : shorten(cellText(value), MAX_CELL_LENGTH);
}

async function printTable({ columns, pages }: QueryResult): Promise<void> {
  const lines = [[...columns]];
  const numeric = new Set<number>();
  for await (const rows of pages) {
    for (const row of rows) {
      for (const [at, value] of row.entries()) if (['number', 'bigint'].includes(typeof value)) numeric.add(at);
      lines.push(row.map(tableCell));
    }
  }
  for (const at of numeric) {
    const width = lines.reduce((most, line) => Math.max(most, line[at]!.length), 0);
    for (const line of lines) line[at] = line[at]!.padStart(width);
  }
  await print(formatTable(lines));
  note(counted(lines.length - 1, 'row'), 'dim');
}

async function printCsv({ columns, pages }: QueryResult): Promise<void> {
  await write(csvLine(columns));
  for await (const rows of pages) await write(rows.map(csvLine).join(''));
}

async function printJson({ columns, pages }: QueryResult): Promise<void> {
  const keys = distinctNames(columns);
  let count = 0;
  for await (const rows of pages) {
    const objects = rows.map((row) => Object.fromEntries(keys.map((key, at) => [key, row[at]])));
    await write(objects.map((object) => `${count++ > 0 ? ',' : '['}\n${jsonText(object)}`).join(''));
  }
  await print(count > 0 ? '\n]' : '[]');
}

/** A single word is no SQL, so it is taken as the name of a query. */
async function resolveSql(results: Results, typed: string, id: string | undefined): Promise<string> {
  if (!/^[\w-]*$/.test(typed)) {
    if (id === undefined) return typed;
    throw new UsageError(`--crawl is for a named query. In SQL, write: WHERE crawl_id = '${id}'`);
  }
  const tables = await listTables(results);
  const queries = namedQueries(tables);
  const named = queries.find(({ name }) => name === typed);
  if (named?.table && id === undefined) {
    const [latest] = await readLatest(results.store, named.table.spiders);
    return latest ? named.of({ id: latest.crawl_id, startedAt: Date.parse(latest.started_at) }) : named.sql;
  }
  if (named) return named.of(await findStoredCrawl(results, id));
  const names = queries.map(({ name }) => name);
  throw new UsageError(
    `"${typed}" is neither SQL nor a named query.${suggest(typed, names) || ` There are: ${names.join(', ')}.`}`,
  );
}

/** Gives the exit code instead, if Ctrl-C stopped the query. */
function runStoppably(results: Results, sql: string): Promise<QueryResult | number> {
  return withInterrupts(({ signal, exitCode }) =>
    runQuery(results, sql, { signal }).catch((error: unknown) => {
      if (error !== signal.reason) throw error;
      note('The query was stopped.');
      return exitCode();
    }),
  );
}

export default defineCommand({
  summary: 'Run SQL over the results of every crawl',
  description:
    'There is a table and a view <table>_current for each item type, and requests, files, documents, crawls, invalid_items and invalid_seeds. ' +
    'The named queries are failures_by_cause, broken_links and <table>_changes.',
  positionals: ['<SQL | named query>'],
  options: {
    format: {
      type: 'string',
      value: 'FORMAT',
      choices: ['table', 'csv', 'json'],
      default: 'table',
      help: 'How to print the rows.',
    },
    ...outputOptions,
    crawl: { type: 'string', value: 'ID', help: 'The crawl that a named query is about, instead of the latest.' },
    'results-only': { type: 'boolean', help: 'Allow only one SELECT, which can read no file but the results.' },
    ...damageOption,
    ...stackOption,
  },
  examples: [
    'dragline query "SELECT url, title FROM pages LIMIT 10"',
    'dragline query "SELECT * FROM crawls" -O crawls.xlsx',
    'dragline query broken_links --format csv --stack Dragline',
  ],
  run: (values, [typed = '']) =>
    withResults(values, async (results) => {
      const { format, stack, crawl, 'results-only': isConfined } = values;
      if (isConfined && stack !== undefined)
        throw new UsageError(
          '--results-only is for local results. On a stack, your credentials decide what SQL may do.',
        );
      const sql = await resolveSql(results, typed.trim(), crawl);
      const source = { stack, table: `query ${sha1(sql)}` };
      const [output, ...more] = await checkOutputs(values, source);
      if (more.length > 0) throw new UsageError('A query writes one file. Give one -o or -O.');
      // A local query ends with this process. Athena has to be told.
      const result = await (stack === undefined ? runQuery(results, sql, { isConfined }) : runStoppably(results, sql));
      if (typeof result === 'number') return result;
      if (output) {
        const rows = { store: results.store, crawl: { id: 'query', startedAt: 0 }, ...asTable(result) };
        const count = await writeOutput(rows, output, source);
        if (output.path !== STDOUT) note(`Wrote ${counted(count, 'row')} to ${output.path}.`);
      } else await { table: printTable, csv: printCsv, json: printJson }[format](result);
      if (result.bytesScanned !== undefined)
        note(`Athena scanned ${(result.bytesScanned / 1e6).toFixed(2)} MB.`, 'dim');
      return 0;
    }),
});
