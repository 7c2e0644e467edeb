import type * as Numfmt from 'numfmt';
import { onDemand } from '../../base/on-demand.ts';
import { escapeText } from '../text/inline.ts';
import { paragraphsToMarkdown } from '../text/markdown.ts';
import { oneLine } from '../text/walk.ts';
import { type Element, type OfficeFile, tooLarge } from './office.ts';
import { type Written, writeTable } from './table.ts';

const numfmt = onDemand<typeof Numfmt>('#numfmt');

const MAX_CELLS = 1_000_000;
/** One long text can be shared by any number of cells. */
const MAX_CHARACTERS = 16_000_000;
const DAYS_TO_1904 = 1462;
/** The formats that a file names only by number. Those that follow the reader's locale are given as ISO 8601. */
const BUILT_IN: Readonly<Record<string, string>> = {
  1: '0',
  2: '0.00',
  3: '#,##0',
  4: '#,##0.00',
  9: '0%',
  10: '0.00%',
  11: '0.00E+00',
  12: '# ?/?',
  13: '# ??/??',
  15: 'd-mmm-yy',
  16: 'd-mmm',
  17: 'mmm-yy',
  18: 'h:mm AM/PM',
  19: 'h:mm:ss AM/PM',
  20: 'h:mm',
  21: 'h:mm:ss',
  22: 'yyyy-mm-dd h:mm',
  32: 'h:mm',
  33: 'h:mm:ss',
  45: 'mm:ss',
  46: '[h]:mm:ss',
  47: 'mm:ss.0',
  ...Object.fromEntries([14, 27, 28, 29, 30, 31, 36, 50, 51, 54, 57, 58].map((id) => [id, 'yyyy-mm-dd'])),
};

/** Without the readings that Japanese text has beside it. */
function stringIn(item: Element): string {
  const text = item.children
    .map((child) => (child.name === 'r' ? child.at('t')?.text : child.name === 't' ? child.text : ''))
    .join('');
  return oneLine(text.replace(/_x([\dA-F]{4})_/g, (_, code: string) => String.fromCharCode(parseInt(code, 16))));
}

function columnOf(reference: string | undefined): number | undefined {
  const letters = /^[A-Z]{1,3}/.exec(reference ?? '')?.[0];
  return letters?.split('').reduce((number, letter) => number * 26 + letter.charCodeAt(0) - 64, 0);
}

/** A number as its format shows it. */
export function formatted(value: string, pattern: unknown, isFrom1904: boolean): string {
  const number = Number(Number(value).toPrecision(15));
  if (
    typeof pattern !== 'string' ||
    pattern.length > 255 ||
    /^(?:general|@)$/i.test(pattern) ||
    !numfmt().isValidFormat(pattern)
  )
    return String(number);
  const shift = isFrom1904 && numfmt().isDateFormat(pattern) && !/\[[hms]/i.test(pattern) ? DAYS_TO_1904 : 0;
  return oneLine(numfmt().format(pattern, number + shift, { nbsp: false }));
}

/** A function from a cell to what it shows. A formula shows the value that was saved with it. */
function cellReader(
  file: OfficeFile,
  links: Map<string | undefined, string>,
  workbook: Element,
): (cell: Element) => string {
  const strings: string[] = [];
  file.part(links.get('sharedStrings'), (item) => item.name === 'si' && strings.push(stringIn(item)) > 0);
  const styles = file.part(links.get('styles'));
  const own = new Map(
    styles.at('numFmts')?.children.map((format) => [format.get('numFmtId'), format.get('formatCode')]),
  );
  const ids = styles.at('cellXfs')?.children.map((style) => style.get('numFmtId') ?? '') ?? [];
  const isFrom1904 = /^(?:1|true)$/.test(workbook.at('workbookPr')?.get('date1904') ?? '');
  return (cell) => {
    const [{ t: type = 'n', s: style = '0' }, value = ''] = [cell.attributes, cell.at('v')?.text];
    if (type === 'inlineStr') return stringIn(cell.at('is') ?? cell);
    if (value === '') return '';
    if (type === 's') return strings[Number(value)] ?? '';
    if (type === 'b') return value === '1' ? 'TRUE' : 'FALSE';
    if (type !== 'n') return oneLine(value);
    const id = ids[Number(style)] ?? '';
    return formatted(value, own.get(id) ?? BUILT_IN[id], isFrom1904);
  };
}

/** Each sheet that is shown, as a heading and a table without its empty rows and columns. */
export function readXlsx(file: OfficeFile, path: string, workbook: Element): Written {
  const links = file.links(path);
  const textOf = cellReader(file, links, workbook);
  let [cellsLeft, charactersLeft] = [MAX_CELLS, MAX_CHARACTERS];
  const parts = workbook.all('sheet').flatMap((sheet): Written[] => {
    if (/hidden/i.test(sheet.get('state') ?? '')) return [];
    const rows: Map<number, string>[] = [];
    const used = new Set<number>();
    file.part(links.get(sheet.get(':id')), (row) => {
      if (row.name !== 'row') return false;
      const cells = new Map<number, string>();
      let column = 0;
      for (const cell of row.children) {
        column = columnOf(cell.attributes.r) ?? column + 1;
        const text = textOf(cell);
        if (text === '') continue;
        if ((charactersLeft -= text.length) < 0) throw tooLarge(`${MAX_CHARACTERS} characters`);
        cells.set(column, text);
        used.add(column);
      }
      if (cells.size > 0 && rows.push(cells) * used.size > cellsLeft) throw tooLarge(`${MAX_CELLS} cells`);
      return true;
    });
    if (rows.length === 0) return [];
    cellsLeft -= rows.length * used.size;
    // Lone cells above a table are its title, and not its header.
    const start = Math.max(
      0,
      rows.findIndex(({ size }) => size > 1),
    );
    const titles = rows.splice(0, start).map((cells) => [...cells.values()][0]!);
    const [name, columns] = [oneLine(sheet.get('name') ?? ''), [...used].sort((a, b) => a - b)];
    return [
      { text: name, markdown: `## ${escapeText(name)}` },
      ...titles.map((text) => ({ text, markdown: paragraphsToMarkdown(text) })),
      writeTable(rows.map((cells) => columns.map((column) => cells.get(column) ?? ''))),
    ];
  });
  return {
    text: parts.map(({ text }) => text).join('\n\n'),
    markdown: parts.map(({ markdown }) => markdown).join('\n\n'),
  };
}
