import { gzipSync } from 'node:zlib';
import { ByteWriter, ParquetWriter, type SchemaElement } from 'hyparquet-writer';
import { isPlainObject } from '../../base/json.ts';
import type { Column, ColumnType, ScalarKind } from './columns.ts';
import type { Fields } from './values.ts';

const TEXT = { type: 'BYTE_ARRAY', converted_type: 'UTF8' } as const;
const SCALARS: Readonly<Record<ScalarKind, Partial<SchemaElement>>> = {
  string: TEXT,
  json: TEXT,
  integer: { type: 'INT64' },
  bigint: { type: 'INT64' },
  float: { type: 'DOUBLE' },
  boolean: { type: 'BOOLEAN' },
  date: { type: 'INT32', converted_type: 'DATE' },
  timestamp: {
    type: 'INT64',
    converted_type: 'TIMESTAMP_MILLIS',
    logical_type: { type: 'TIMESTAMP', isAdjustedToUTC: false, unit: 'MILLIS' },
  },
};

/** A row group is held in memory, at several times the size of its rows as JSON. */
const GROUP_BYTES = 2 ** 23;

/** For its statistics the writer keeps each group's least and greatest value whole, until the file ends. */
const isShort = (value: unknown): boolean =>
  typeof value === 'string' ? value.length < 4096 : !Array.isArray(value) && !isPlainObject(value);

function schemaOf(name: string, type: ColumnType): SchemaElement[] {
  const own = { name, repetition_type: 'OPTIONAL' } as const;
  if (type.kind === 'object')
    return [{ ...own, num_children: type.fields.length }, ...type.fields.flatMap((f) => schemaOf(f.name, f.type))];
  if (type.kind !== 'array') return [{ ...own, ...SCALARS[type.kind] }];
  return [
    { ...own, converted_type: 'LIST', num_children: 1 },
    { name: 'list', repetition_type: 'REPEATED', num_children: 1 },
    ...schemaOf('element', type.element),
  ];
}

/** A Parquet file in the making. Its rows have each column under its name, with a value of its type or null. */
export class ParquetFile {
  readonly #columns: readonly Column[];
  readonly #bytes = new ByteWriter();
  readonly #writer: ParquetWriter;
  #rows: Fields[] = [];
  #heldBytes = 0;

  constructor(columns: readonly Column[]) {
    this.#columns = columns;
    this.#writer = new ParquetWriter({
      writer: this.#bytes,
      schema: [{ name: 'root', num_children: columns.length }, ...columns.flatMap((c) => schemaOf(c.name, c.type))],
      codec: 'GZIP',
      compressors: { GZIP: (page) => gzipSync(page) },
      // Readers skip a file by these, so the longest crawl id must fit.
      statisticsTruncateLength: 128,
    });
  }

  /** The bytes written so far. */
  get size(): number {
    return this.#bytes.offset;
  }

  /** `bytes` is about what the row takes as JSON. */
  add(row: Fields, bytes: number): void {
    this.#rows.push(row);
    if ((this.#heldBytes += bytes) >= GROUP_BYTES) this.#writeGroup();
  }

  #writeGroup(): void {
    const rows = this.#rows;
    const columnData = this.#columns.map(({ name }) => {
      const data = rows.map((row) => row[name]);
      return { name, data, offsetIndex: false, statistics: data.every(isShort) };
    });
    if (rows.length > 0) void this.#writer.write({ columnData, rowGroupSize: rows.length });
    [this.#rows, this.#heldBytes] = [[], 0];
  }

  /** Hands over the bytes that are ready, and lets go of them. */
  take(): Uint8Array {
    const ready = this.#bytes.getBytes().slice();
    this.#bytes.index = 0;
    return ready;
  }

  /** Gives the rest of the file. */
  end(): Uint8Array {
    this.#writeGroup();
    void this.#writer.finish();
    return this.take();
  }
}
