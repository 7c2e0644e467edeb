import { isPlainObject } from '../../base/json.ts';
import { lineBytes } from '../../base/line-bytes.ts';
import type { Table } from '../tables/tables.ts';
import type { Fields } from '../tables/values.ts';
import { type CrawlResults, rawLines, visibleRows } from '../tables/visible-rows.ts';
import type { Format, Sink } from './format.ts';
import { storedJson } from './stored-json.ts';
import { cellText, csvLine, escapeMarkup, jsonText } from './text.ts';

type Render = (row: Fields, index: number) => string;

/** Writes each row of these tables, one table after another, and gives their number. */
export async function writeEach(
  results: CrawlResults,
  sink: Sink,
  render: Render,
  tables: readonly Table[] = results.tables,
): Promise<number> {
  let count = 0;
  for (const table of tables) {
    for await (const rows of visibleRows(results, table)) {
      await sink.write(rows.map((row) => render(row, count++)).join(''));
    }
  }
  return count;
}

function enclosed(start: string, render: Render, end: string): Format {
  return {
    async write(results, sink) {
      await sink.write(start);
      const count = await writeEach(results, sink, render);
      await sink.write(end);
      return count;
    },
  };
}

export const jsonl: Format = {
  appends: true,
  async write(results, sink) {
    if (results.rows) return writeEach(results, sink, (row) => `${jsonText(row)}\n`);
    let count = 0;
    for (const table of results.tables) {
      const toJson = storedJson(table);
      for await (const lines of rawLines(results, table)) {
        await sink.write(lineBytes(lines.map(toJson), 'latin1', '{'));
        count += lines.length;
      }
    }
    return count;
  },
};

export const json = enclosed('[', (row, index) => `${index > 0 ? ',' : ''}\n${jsonText(row)}`, '\n]\n');

/** Several item types share one header, which has every field of each. */
function fieldNames({ tables }: Pick<CrawlResults, 'tables'>): string[] {
  return [...new Set(tables.flatMap(({ columns }) => columns.map(({ name }) => name)))];
}

export const csv: Format = {
  appends: true,
  header: (results) => csvLine(fieldNames(results)),
  write(results, sink) {
    const names = fieldNames(results);
    return writeEach(results, sink, (row) =>
      csvLine(names.map((name) => (Object.hasOwn(row, name) ? row[name] : null))),
    );
  },
};

/** Scrapy's layout. A key of free-form JSON that cannot name an element goes in an attribute. */
function xmlElement(name: string, value: unknown): string {
  let content = escapeMarkup(typeof value === 'object' ? '' : cellText(value));
  if (Array.isArray(value)) content = value.map((element) => xmlElement('value', element)).join('');
  if (isPlainObject(value))
    content = Object.entries(value)
      .map(([key, field]) => xmlElement(key, field))
      .join('');
  return /^[a-z_][\w.-]*$/i.test(name)
    ? `<${name}>${content}</${name}>`
    : `<value name="${escapeMarkup(name)}">${content}</value>`;
}

export const xml = enclosed(
  '<?xml version="1.0" encoding="utf-8"?>\n<items>\n',
  (row) => `${xmlElement('item', row)}\n`,
  '</items>\n',
);
