import { toRaw } from '../files/json-line.ts';
import { type Column, type ColumnType, OWN_NAMES } from '../tables/columns.ts';
import type { Table } from '../tables/tables.ts';
import { rowOf } from '../tables/visible-rows.ts';
import { jsonText } from './text.ts';

// Most rows are stored just as an export of JSON has them. A pattern proves that in a tenth of the time that it takes to
// decode a line, parse it and write it again.

/** With no `\u`, which a stored line has more of than an export. */
const STRING = String.raw`"[^"\\]*(?:\\[^u][^"\\]*)*"`;
const SEPARATOR = String.raw`(?:,|(?=[\]}]))`;
/** V8 limits a pattern's size, and its stack, which grows with each escape. */
const [MAX_PATTERN_LENGTH, MAX_LINE_LENGTH] = [50_000, 2 ** 20];

/** A field whose name has a capital is stored under another, and so matches nothing. */
const fieldsPattern = (columns: readonly Column[]): string =>
  columns.map(({ name, type }) => `(?:"${name}":${valuePattern(type)}${SEPARATOR})?`).join('');

/** The stored values that `decodeFields` leaves as they are. */
function valuePattern(type: ColumnType): string {
  if (type.kind === 'array') return `(?:null|\\[(?:${valuePattern(type.element)}${SEPARATOR})*\\])`;
  if (type.kind === 'object') return `(?:null|\\{${fieldsPattern(type.fields)}\\})`;
  return ['json', 'bigint', 'timestamp'].includes(type.kind) ? 'null' : `(?:${STRING}|[\\w.+-]+)`;
}

/** Gives what turns a stored line into its row's JSON, without the first brace. Both are raw text. */
export function storedJson(table: Table): (line: string) => string {
  const fields = fieldsPattern(table.columns);
  const head = new RegExp(`\\{(?:"(?:${OWN_NAMES})":(?:"[^"]*"|\\d+),)*(?=${fields}\\}$)`, 'y');
  return (line) => {
    head.lastIndex = 0;
    if (fields.length < MAX_PATTERN_LENGTH && line.length < MAX_LINE_LENGTH && head.test(line))
      return line.slice(head.lastIndex);
    return toRaw(jsonText(rowOf(table, line))).slice(1);
  };
}
