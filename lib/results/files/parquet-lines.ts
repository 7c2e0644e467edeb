import { gunzipSync } from 'node:zlib';
import { parquetMetadata, parquetReadObjects, parquetSchema } from 'hyparquet';
import { isPlainObject } from '../../base/json.ts';
import { jsonLine } from './json-line.ts';

/** As JSON, whatever of a line its columns could not give back: an explicit null, or a key that has no column. */
export const REST_COLUMN = 'dragline_rest';

/** Puts these keys first, as a stored line has them. */
const HEAD = Object.fromEntries(
  ['request_id', 'write_id', 'crawl_id', 'fetched_at', 'format_version', 'dragline_page', 'dragline_first'].map(
    (name) => [name, undefined],
  ),
);

/** Parquet has one null for a field that was missing and one that was null. */
function withoutNulls(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (!isPlainObject(value)) return value ?? null;
  const present = Object.entries(value).filter(([, field]) => field !== null && field !== undefined);
  return Object.fromEntries(present.map(([name, field]) => [name, withoutNulls(field)]));
}

/** The stored lines that a Parquet file was made of, a row group at a time. */
export async function* parquetLines(bytes: Uint8Array): AsyncGenerator<string[]> {
  const file = new Uint8Array(bytes).buffer;
  // The library's own decoder drops a text's leading U+FEFF.
  const decoder = new TextDecoder('utf-8', { ignoreBOM: true });
  const parsers = { stringFromBytes: (text?: Uint8Array) => text && decoder.decode(text) };
  const compressors = { GZIP: (page: Uint8Array) => new Uint8Array(gunzipSync(page)) };
  const metadata = parquetMetadata(file);
  const columns = parquetSchema(metadata)
    .children.map(({ element }) => element.name)
    .filter((name) => name !== 'dragline_copy');
  let rowEnd = 0;
  for (const group of metadata.row_groups) {
    const rowStart = rowEnd;
    rowEnd += Number(group.num_rows);
    const rows = await parquetReadObjects({ file, metadata, columns, compressors, parsers, rowStart, rowEnd });
    yield rows.map(({ [REST_COLUMN]: rest, ...fields }) =>
      jsonLine({ ...HEAD, ...(withoutNulls(fields) as object), ...JSON.parse(rest ?? '{}') }),
    );
  }
}
