import type { z } from 'zod';
import { UsageError } from '../../base/errors.ts';
import type { AnyItemType } from '../../model/item.ts';

/** `integer` is a JavaScript number and `bigint` a BigInt. SQL sees both as BIGINT. */
export type ScalarKind = 'string' | 'integer' | 'bigint' | 'float' | 'boolean' | 'date' | 'timestamp' | 'json';

/** What a column holds. It is plain JSON, so that results can be read without the spider's source. */
export type ColumnType = { readonly optional?: boolean } & (
  | { readonly kind: ScalarKind }
  | { readonly kind: 'array'; readonly element: ColumnType }
  | { readonly kind: 'object'; readonly fields: readonly Column[] }
);

export interface Column {
  /** The field's name as the user wrote it. */
  readonly name: string;
  readonly type: ColumnType;
}

/** Athena holds names in lower case, and matches them in any case. */
export function sqlName({ name }: Column): string {
  return name.toLowerCase();
}

export const ownColumn = (name: string, kind: ScalarKind = 'string'): Column => ({ name, type: { kind } });

/** The UTC day on which a row's crawl started. It is in the file's path, not in the row. */
export const PARTITION_COLUMN = ownColumn('crawl_day');
export const SHOWN_COLUMNS = [ownColumn('crawl_id'), ownColumn('request_id'), ownColumn('fetched_at', 'timestamp')];
/** Tells one Parquet file's copy of a line from another's. */
export const COPY_COLUMN = ownColumn('dragline_copy');

/** The keys of a stored line that has these fields. */
export function storedColumns(columns: readonly Column[]): Column[] {
  return [...columns, ...SHOWN_COLUMNS, ownColumn('write_id'), ownColumn('format_version', 'integer')];
}

/** The name, or one like it that none of these columns has. */
export function freeName(name: string, columns: readonly Column[]): string {
  return columns.some((column) => sqlName(column) === name) ? freeName(`${name}_`, columns) : name;
}

export function mapScalars(type: ColumnType, change: (kind: ScalarKind) => ScalarKind): ColumnType {
  if (type.kind === 'array') return { ...type, element: mapScalars(type.element, change) };
  if (type.kind !== 'object') return { ...type, kind: change(type.kind) };
  return { ...type, fields: type.fields.map((f) => ({ name: sqlName(f), type: mapScalars(f.type, change) })) };
}

/** The type in result files, which have JSON's three scalars. A double holds any safe integer, and a BigInt is text. */
export function fileType(type: ColumnType): ColumnType {
  return mapScalars(type, (kind) =>
    kind === 'boolean' ? kind : kind === 'integer' || kind === 'float' ? 'float' : 'string',
  );
}

/** A pattern for the keys that stored lines use for themselves. */
export const OWN_NAMES =
  'crawl_(?:id|day)|(?:request|write)_id|fetched_at|format_version|dragline_(?:change|copy|first|memory|page|rest|shown|source|stored|update|version)';
const OWN_NAME = new RegExp(`^(?:${OWN_NAMES})$`);

export const isOwnName = (name: string): boolean => OWN_NAME.test(name);

/** Glue allows 255 characters. Hive's JSON reader takes `_col3` to mean the fourth column. */
const FIELD_NAME = /^(?!_col\d+$|__proto__$)[a-z_]\w{0,254}$/i;

type Schema = z.core.$ZodType;
type Def = z.core.$ZodTypes['_zod']['def'] | z.core.$ZodObjectDef;

const FREE_FORM: ColumnType = { kind: 'json', optional: true };
const STRING_FORMATS: Readonly<Record<string, ScalarKind>> = { date: 'date', datetime: 'timestamp' };

function refuse(path: string, why: string): never {
  throw new UsageError(`The field ${path} ${why}`);
}

/** A format is on the schema in `z.int()`, and on a check in `z.number().int()`. */
function formatsOf(def: Def): string[] {
  const defs: object[] = [def, ...(def.checks ?? []).map((check) => check._zod.def)];
  return defs.flatMap((each) => ('format' in each ? [String(each.format)] : []));
}

/** The one type that holds every alternative. Undefined stands for null. */
function commonType(alternatives: readonly (ColumnType | undefined)[]): ColumnType | undefined {
  const types = alternatives.filter((type) => type !== undefined);
  const [first] = types;
  if (!first) return undefined;
  const optional = alternatives.some((type) => !type || type.optional);
  const allOf = (...kinds: string[]): boolean => types.every(({ kind }) => kinds.includes(kind));
  if (types.length === 1 || (allOf(first.kind) && !allOf('array', 'object'))) return { ...first, optional };
  if (allOf('integer', 'float')) return { kind: 'float', optional };
  if (allOf('string', 'date')) return { kind: 'string', optional };
  return FREE_FORM;
}

function typeOfValue(value: unknown): ColumnType | undefined {
  if (value === null || value === undefined) return undefined;
  if (typeof value === 'number') return { kind: Number.isInteger(value) ? 'integer' : 'float' };
  return { kind: typeof value as 'string' | 'boolean' | 'bigint' };
}

function fieldsOf(shape: z.core.$ZodShape, path: string, within: readonly Schema[]): Column[] {
  const seen = new Map<string, string>();
  return Object.entries(shape).map(([name, schema]) => {
    const here = `${path}.${name}`;
    if (!FIELD_NAME.test(name)) {
      refuse(here, 'cannot name a column. Use up to 255 letters (a to z), digits and _, starting with a letter.');
    }
    const twin = seen.get(name.toLowerCase());
    if (twin) refuse(here, `clashes with ${path}.${twin}, as SQL ignores letter case. Rename one.`);
    seen.set(name.toLowerCase(), name);
    if (!(schema as Partial<Schema> | undefined)?._zod) refuse(here, 'is not a zod schema, such as z.string().');
    return { name, type: requireType(schema, here, within) };
  });
}

function requireType(schema: Schema, path: string, within: readonly Schema[]): ColumnType {
  return typeOf(schema, path, within) ?? refuse(path, 'can never have a value, so it has no column type.');
}

/** Undefined for a schema that only allows null. `within` holds the schemas around this one, to spot recursion. */
function typeOf(schema: Schema, path: string, within: readonly Schema[]): ColumnType | undefined {
  if (within.includes(schema)) return FREE_FORM;
  const def = schema._zod.def as Def;
  const inside = [...within, schema];
  const inner = (child: Schema): ColumnType | undefined => typeOf(child, path, inside);
  switch (def.type) {
    case 'string':
      return { kind: formatsOf(def).flatMap((format) => STRING_FORMATS[format] ?? [])[0] ?? 'string' };
    case 'template_literal':
      return { kind: 'string' };
    case 'number':
      return { kind: formatsOf(def).some((format) => format.includes('int')) ? 'integer' : 'float' };
    case 'bigint':
    case 'boolean':
      return { kind: def.type };
    case 'date':
      return { kind: 'timestamp' };
    case 'enum':
    case 'literal':
      return commonType([...schema._zod.values!].map(typeOfValue));
    case 'null':
    case 'undefined':
      return undefined;
    case 'optional':
    case 'nullable':
      return commonType([inner(def.innerType), undefined]);
    case 'default':
    case 'prefault':
    case 'nonoptional':
    case 'catch':
    case 'readonly':
      return inner(def.innerType);
    case 'pipe':
      return inner(def.out);
    case 'lazy':
      return inner((schema as z.core.$ZodLazy)._zod.innerType);
    case 'union':
      return commonType(def.options.map(inner));
    case 'array':
      return { kind: 'array', element: requireType(def.element, `${path}[]`, inside) };
    case 'object': {
      const hasOtherKeys = def.catchall && def.catchall._zod.def.type !== 'never';
      if (hasOtherKeys) return FREE_FORM;
      const fields = fieldsOf(def.shape, path, inside);
      if (fields.length === 0) refuse(path, 'is an object with no fields. Declare them, or use z.json().');
      return { kind: 'object', fields };
    }
    case 'any':
    case 'unknown':
    case 'record':
    case 'tuple':
    case 'intersection':
      return FREE_FORM;
    case 'transform':
      return refuse(path, 'ends in a transform, whose type is unknown. Say what it gives, as in .pipe(z.number()).');
    default:
      return refuse(path, `is a ${def.type}, which Athena cannot hold. Use an array, an object or z.json().`);
  }
}

const known = new WeakMap<Schema, readonly Column[]>();

/** An item's columns, in its order. Throws a `UsageError` that names any field which Athena could not hold. */
export function columnsOf({ table, schema }: AnyItemType): readonly Column[] {
  let columns = known.get(schema);
  if (!columns) {
    columns = fieldsOf(schema.shape, table, []);
    if (columns.length === 0) throw new UsageError(`The item ${table} has no fields.`);
    const clash = columns.find((column) => isOwnName(sqlName(column)));
    if (clash) refuse(`${table}.${clash.name}`, `clashes with the column ${sqlName(clash)} of every table. Rename it.`);
    known.set(schema, columns);
  }
  return columns;
}
