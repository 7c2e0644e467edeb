import { groupBy } from '../../base/collections.ts';
import { type Column, type ColumnType, fileType, sqlName } from './columns.ts';
import { describeType, type Table } from './tables.ts';

// A table is declared anew whenever its spider is edited, and has to read the rows of every declaration.

/** Told of a field whose types, newer first, no column can hold together. */
type OnClash = (path: string, newer: ColumnType, older: ColumnType) => void;

function mergeTypes(newer: ColumnType, older: ColumnType, path: string, onClash: OnClash): ColumnType {
  const optional = newer.optional || older.optional;
  if (newer.kind === 'array' && older.kind === 'array')
    return { kind: 'array', element: mergeTypes(newer.element, older.element, `${path}[]`, onClash), optional };
  if (newer.kind === 'object' && older.kind === 'object')
    return { kind: 'object', fields: mergeColumns(newer.fields, older.fields, path, onClash), optional };
  if (newer.kind === older.kind) return { ...newer, optional };
  const inFiles = fileType(newer);
  if (inFiles.kind === fileType(older).kind) return { ...inFiles, optional };
  onClash(path, newer, older);
  // Any value can be read as text.
  return { kind: 'string', optional };
}

function mergeColumns(newer: readonly Column[], older: readonly Column[], path: string, onClash: OnClash): Column[] {
  return Array.from(groupBy([...newer, ...older], sqlName).values(), ([first, second]) => {
    const { name, type } = first!;
    return { name, type: second ? mergeTypes(type, second.type, `${path}.${name}`, onClash) : type };
  });
}

/** One table of each name, with every column that any of these declarations has. The latest must come first. */
export function mergeTables(declared: readonly Table[], onClash: OnClash = () => {}): Table[] {
  return Array.from(groupBy(declared, ({ name }) => name).values(), (tables) =>
    tables.reduce((newer, older) => ({
      name: newer.name,
      columns: mergeColumns(newer.columns, older.columns, newer.name, onClash),
      spiders: [...new Set([...newer.spiders, ...older.spiders])],
    })),
  );
}

/** Why the table could not read rows of both declarations as they were stored, if it could not. */
export function clashOf(newer: Table, older: Table): string | undefined {
  let clash: string | undefined;
  mergeTables([newer, older], (path, now, then) => {
    clash ??= `The field ${path} is now ${describeType(now)}, and earlier rows hold it as ${describeType(then)}.`;
  });
  return clash;
}

function lostField(newer: readonly Column[], older: readonly Column[], path: string): string | undefined {
  for (const column of older) {
    const here = `${path}.${column.name}`;
    let [now, then] = [newer.find(({ name }) => name === column.name)?.type, column.type];
    while (now?.kind === 'array' && then.kind === 'array') [now, then] = [now.element, then.element];
    if (!now) return `the field ${here} is gone`;
    if (now.kind !== then.kind) return `the field ${here} has changed from ${then.kind} to ${now.kind}`;
    const inner = now.kind === 'object' && then.kind === 'object' && lostField(now.fields, then.fields, here);
    if (inner) return inner;
  }
  return undefined;
}

/** The first thing that these tables lack of the older ones. */
export function lossOf(newer: readonly Table[], older: readonly Table[]): string | undefined {
  return older
    .map(({ name, columns }) => {
      const table = newer.find((each) => each.name === name);
      return table ? lostField(table.columns, columns, name) : `the table ${name} is gone`;
    })
    .find(Boolean);
}
