import { formatCount } from '../../base/counted.ts';
import { UsageError } from '../../base/errors.ts';
import type { Column } from '../tables/columns.ts';
import { shortName, type Table } from '../tables/tables.ts';
import { type CrawlResults, visibleRows } from '../tables/visible-rows.ts';
import type { Format, Sink } from './format.ts';
import { cellText, escapeMarkup } from './text.ts';

/** Excel's. It keeps 15 digits of a number, and a ZIP file with no extensions takes 4 GB. */
const LIMITS = { rows: 1_048_576, columns: 16_384, characters: 32_767, name: 31, integer: 1e15, bytes: 2 ** 32 - 1 };
/** Day 0, for every day after Excel's false 29 February 1900. */
const EPOCH = Date.UTC(1899, 11, 30);
const FIRST_DAY = Date.UTC(1900, 2, 1);
/** Places in `STYLES`. A quoted cell stays text even when it is edited. */
const STYLE = { heading: 1, date: 2, timestamp: 3, quoted: 4 };

const XML = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n';
const SCHEMAS = 'http://schemas.openxmlformats.org/';
const MAIN = `xmlns="${SCHEMAS}spreadsheetml/2006/main"`;
const RELATION = `${SCHEMAS}officeDocument/2006/relationships`;
const STYLES = `<styleSheet ${MAIN}>
<numFmts count="2"><numFmt numFmtId="164" formatCode="yyyy\\-mm\\-dd"/><numFmt numFmtId="165" formatCode="yyyy\\-mm\\-dd\\ hh:mm:ss"/></numFmts>
<fonts count="2"><font><sz val="11"/><name val="Calibri"/></font><font><b/><sz val="11"/><name val="Calibri"/></font></fonts>
<fills count="2"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>
<borders count="1"><border/></borders><cellStyleXfs count="1"><xf/></cellStyleXfs>
<cellXfs count="5"><xf/><xf fontId="1" applyFont="1"/><xf numFmtId="164" applyNumberFormat="1"/><xf numFmtId="165" applyNumberFormat="1"/><xf quotePrefix="1"/></cellXfs>
<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>`;

/** What XML cannot hold has an escape of the format's own, and so has text that looks like one. */
// oxlint-disable-next-line no-control-regex
const ESCAPED = /_(?=x[\da-f]{4}_)|[\0-\x08\v\f\x0e-\x1f\ufffe\uffff]/gi;
const escape = (character: string): string =>
  `_x${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}_`;

function refuse(why: string): never {
  throw new UsageError(`${why} Export it as .csv or .parquet, or pick a part with "dragline query SQL -O FILE.xlsx".`);
}

function textCell(text: string, style = /^[=+\-@']/.test(text) ? STYLE.quoted : 0): string {
  return ` s="${style}" t="inlineStr"><is><t xml:space="preserve">${escapeMarkup(text.replace(ESCAPED, escape))}</t></is>`;
}

/** A cell from its style on. What a spreadsheet would round, or has no date for, is text. */
function cellOf({ name, type: { kind } }: Column, value: unknown): string {
  const time = (kind === 'date' || kind === 'timestamp') && typeof value === 'string' ? Date.parse(value) : NaN;
  if (time >= FIRST_DAY) return ` s="${STYLE[kind as 'date']}"><v>${(time - EPOCH) / 86_400_000}</v>`;
  if (typeof value === 'boolean') return ` t="b"><v>${Number(value)}</v>`;
  const isNumber = typeof value === 'number' || typeof value === 'bigint';
  if (isNumber && ((kind === 'float' && typeof value === 'number') || Math.abs(Number(value)) < LIMITS.integer))
    return `><v>${value}</v>`;
  const text = cellText(value);
  if (text.length <= LIMITS.characters) return textCell(text);
  return refuse(
    `A value of ${name} has ${formatCount(text.length)} characters, and a cell takes ${formatCount(LIMITS.characters)}.`,
  );
}

const letters = (at: number): string =>
  (at < 26 ? '' : letters(Math.floor(at / 26) - 1)) + String.fromCharCode(65 + (at % 26));

/** Gives the number of rows. */
async function writeSheet(results: CrawlResults, table: Table, add: (xml: string) => Promise<void>): Promise<number> {
  const { columns } = table;
  if (columns.length > LIMITS.columns)
    refuse(`A sheet takes ${formatCount(LIMITS.columns)} columns, and ${table.name} has more.`);
  const names = columns.map((_, at) => letters(at));
  let count = 0;
  const line = (cells: readonly (string | undefined)[]): string => {
    if (++count > LIMITS.rows)
      refuse(`A sheet takes ${formatCount(LIMITS.rows - 1)} rows under its header, and ${table.name} has more.`);
    return `<row r="${count}">${cells.map((cell, at) => (cell ? `<c r="${names[at]}${count}"${cell}</c>` : '')).join('')}</row>`;
  };
  // A date that is too wide for its column shows as ####.
  const widths = columns.map((_, at) => `<col min="${at + 1}" max="${at + 1}" width="20" customWidth="1"/>`).join('');
  const frozen =
    '<sheetViews><sheetView workbookViewId="0"><pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>';
  await add(
    `<worksheet ${MAIN}>${frozen}${widths && `<cols>${widths}</cols>`}<sheetData>${line(columns.map(({ name }) => textCell(name, STYLE.heading)))}`,
  );
  for await (const rows of visibleRows(results, table)) {
    const cells = (row: (typeof rows)[number]): (string | undefined)[] =>
      columns.map((column) => {
        const value = Object.hasOwn(row, column.name) ? row[column.name] : null;
        return value === null || value === undefined ? undefined : cellOf(column, value);
      });
    await add(rows.map((row) => line(cells(row))).join(''));
  }
  await add('</sheetData></worksheet>');
  return count - 1;
}

function sheetNames(tables: readonly Table[]): string[] {
  const names = tables.map((table) => shortName(table, tables).slice(0, LIMITS.name));
  // Excel keeps the name History for itself.
  const isTaken = (name: string, at: number): boolean => names.indexOf(name) < at || name === 'history';
  return names.map((name, at) => (isTaken(name, at) ? `${name.slice(0, LIMITS.name - 5)} ${at + 1}` : name));
}

/** The files that tie the sheets together, by path. */
function frameOf(tables: readonly Table[]): Record<string, string> {
  const each = (xml: (name: string, n: number) => string): string =>
    sheetNames(tables)
      .map((name, at) => xml(name, at + 1))
      .join('');
  const override = (path: string, type: string): string =>
    `<Override PartName="/xl/${path}.xml" ContentType="application/vnd.openxmlformats-officedocument.spreadsheetml.${type}+xml"/>`;
  const relation = (id: string, type: string, path: string): string =>
    `<Relationship Id="${id}" Type="${RELATION}/${type}" Target="${path}.xml"/>`;
  const relations = (xml: string): string =>
    `<Relationships xmlns="${SCHEMAS}package/2006/relationships">${xml}</Relationships>`;
  return {
    '[Content_Types].xml': `<Types xmlns="${SCHEMAS}package/2006/content-types"><Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/><Default Extension="xml" ContentType="application/xml"/>${override('workbook', 'sheet.main')}${override('styles', 'styles')}${each((_, n) => override(`worksheets/sheet${n}`, 'worksheet'))}</Types>`,
    '_rels/.rels': relations(relation('book', 'officeDocument', 'xl/workbook')),
    'xl/workbook.xml': `<workbook ${MAIN} xmlns:r="${RELATION}"><bookViews><workbookView/></bookViews><sheets>${each((name, n) => `<sheet name="${escapeMarkup(name)}" sheetId="${n}" r:id="sheet${n}"/>`)}</sheets></workbook>`,
    'xl/_rels/workbook.xml.rels': relations(
      relation('styles', 'styles', 'styles') +
        each((_, n) => relation(`sheet${n}`, 'worksheet', `worksheets/sheet${n}`)),
    ),
    'xl/styles.xml': STYLES,
  };
}

/** A workbook with a sheet for each table. */
export const xlsx: Format = {
  async write(results, sink: Sink) {
    if (results.tables.length === 0) throw new UsageError('A workbook needs a sheet, and the spider has no items.');
    const { Zip, ZipDeflate } = await import('fflate');
    const chunks: Uint8Array[] = [];
    const zip = new Zip((error, chunk) => {
      if (error) throw error;
      chunks.push(chunk);
    });
    let bytes = 0;
    const file = async <T>(path: string, fill: (add: (xml: string) => Promise<void>) => Promise<T>): Promise<T> => {
      const entry = new ZipDeflate(path, { level: 2 });
      zip.add(entry);
      entry.push(Buffer.from(XML));
      const filled = await fill(async (xml) => {
        const chunk = Buffer.from(xml);
        if ((bytes += chunk.length) > LIMITS.bytes) refuse('A workbook takes 4 GB of cells, and this has more.');
        if (chunk.length > 0) entry.push(chunk);
        await sink.write(Buffer.concat(chunks.splice(0)));
      });
      entry.push(new Uint8Array(), true);
      return filled;
    };
    for (const [path, xml] of Object.entries(frameOf(results.tables))) await file(path, (add) => add(xml));
    let count = 0;
    for (const [at, table] of results.tables.entries())
      count += await file(`xl/worksheets/sheet${at + 1}.xml`, (add) => writeSheet(results, table, add));
    zip.end();
    await sink.write(Buffer.concat(chunks));
    return count;
  },
};
