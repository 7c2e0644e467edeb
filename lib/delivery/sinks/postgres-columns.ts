import { UsageError } from '../../base/errors.ts';
import { jsonText } from '../../results/export/text.ts';
import { parseFields } from '../../results/edition/rows.ts';
import { toRaw } from '../../results/files/json-line.ts';
import { type Column, type ColumnType, freeName, ownColumn, sqlName } from '../../results/tables/columns.ts';
import type { Table } from '../../results/tables/tables.ts';
import { decodeFields, type Fields } from '../../results/tables/values.ts';
import type { Delta } from '../feed/difference.ts';

/** PostgreSQL cuts a longer name short, and two could then become one. */
const MAX_NAME = 63;
const RESERVED = ['tableoid', 'xmin', 'cmin', 'xmax', 'cmax', 'ctid', 'dragline_id', 'dragline_spider'];
const TYPES = {
  string: 'text',
  integer: 'bigint',
  bigint: 'bigint',
  float: 'double precision',
  boolean: 'boolean',
  date: 'date',
  timestamp: 'timestamp with time zone',
  json: 'jsonb',
};

export function quoted(name: string): string {
  if (name.length > MAX_NAME)
    throw new UsageError(`PostgreSQL's names have up to ${MAX_NAME} characters. Shorten ${name}.`);
  return `"${name.replaceAll('"', '""')}"`;
}

const ESCAPES: Readonly<Record<string, string>> = {
  '\\': '\\\\',
  '\t': '\\t',
  '\n': '\\n',
  '\r': '\\r',
  '\0': '\ufffd',
};
// oxlint-disable-next-line no-control-regex -- PostgreSQL's text cannot hold NUL.
const SPECIAL = /[\\\t\n\r\0]/g;

/** A value in COPY's text format. */
const copyText = (text: string): string => text.replace(SPECIAL, (found) => ESCAPES[found]!);

/** Nor can jsonb hold NUL, or half of a surrogate pair. */
const forJsonb = (json: string): string =>
  json.replace(/\\(?:u0000|ud[89a-f]..|.)/g, (found) => (found.length > 2 ? '\ufffd' : found));

/** PostgreSQL has no year 0, and calls it 1 BC. */
const dayText = (text: string): string => (text.startsWith('0000') ? `0001${text.slice(4)} BC` : text);

type Write = (stored: unknown) => string;

function typeOf(type: ColumnType): { sql: string; write: Write } {
  if (type.kind === 'array' && type.element.kind in TYPES && type.element.kind !== 'json') {
    const { sql, write } = typeOf(type.element);
    const element: Write = (value) => (value === null ? 'NULL' : `"${write(value).replace(/["\\]/g, '\\$&')}"`);
    return { sql: `${sql}[]`, write: (stored) => `{${(stored as unknown[]).map(element).join()}}` };
  }
  if (type.kind === 'array' || type.kind === 'object') {
    const columns = [{ name: 'value', type }];
    return { sql: 'jsonb', write: (value) => forJsonb(jsonText(decodeFields(columns, { value }).value)) };
  }
  const sql = TYPES[type.kind];
  if (type.kind === 'json') return { sql, write: (stored) => forJsonb(stored as string) };
  if (type.kind === 'date') return { sql, write: (stored) => dayText(stored as string) };
  if (type.kind === 'timestamp') return { sql, write: (stored) => dayText(`${stored as string}+00`) };
  return { sql, write: (stored) => (typeof stored === 'string' ? stored : JSON.stringify(stored)) };
}

export interface PostgresColumn {
  readonly name: string;
  readonly type: string;
  /** Its value in a stored row, in COPY's text format. */
  cell(stored: Fields): string;
}

export function postgresColumns({ columns }: Table): PostgresColumn[] {
  const taken: Column[] = [...columns, ...RESERVED.map((name) => ownColumn(name))];
  return columns.map((column) => {
    const [key, { sql, write }] = [sqlName(column), typeOf(column.type)];
    return {
      name: RESERVED.includes(key) ? freeName(key, taken) : key,
      type: sql,
      cell: (stored) => (stored[key] === null || !Object.hasOwn(stored, key) ? '\\N' : copyText(write(stored[key]))),
    };
  });
}

/** COPY reads JSON's escapes as JSON does, but for `\u`. */
const TEXT = String.raw`"([^"\\]*(?:\\[^u][^"\\]*)*)"`;
const NUMBER = String.raw`(-?\d[\d.e+-]*)`;
/** By kind, the stored values that COPY takes as they are. Each has one group. */
const PLAIN: Partial<Record<ColumnType['kind'], string>> = {
  string: TEXT,
  bigint: TEXT,
  date: '"((?!0000)[\\d-]*)"',
  integer: NUMBER,
  float: NUMBER,
  boolean: '(true|false)',
};
/** A pattern needs stack for each escape. */
const MAX_PLAIN_LENGTH = 100_000;

/** Writes changes as lines for COPY. A removal is an id with no spider. */
export function copyLines(table: Table, spider: string): (deltas: readonly Delta[]) => Buffer {
  const columns = postgresColumns(table);
  const [nulls, own] = ['\\N\t'.repeat(columns.length), `\t${toRaw(copyText(spider))}\n`];
  const fields = table.columns.map(
    (column) => `(?:"${sqlName(column)}":(?:${PLAIN[column.type.kind] ?? '(?!)()'}|null),?)?`,
  );
  const plain = new RegExp(`^${fields.join('')}\\}$`);
  return (deltas) => {
    const pieces: string[] = [];
    for (const { old, now } of deltas) {
      if (old && old.id !== now?.id) pieces.push(nulls, old.id, '\t\\N\n');
      if (!now) continue;
      const found = now.text.length < MAX_PLAIN_LENGTH && plain.exec(now.text);
      if (found) for (let at = 1; at < found.length; at++) pieces.push(found[at] ?? '\\N', '\t');
      else {
        const stored = parseFields(now.text);
        pieces.push(toRaw(columns.map((column) => column.cell(stored)).join('\t')), '\t');
      }
      pieces.push(now.id, own);
    }
    return Buffer.from(pieces.join(''), 'latin1');
  };
}
