import { extname } from 'node:path';
import { UsageError } from '../../base/errors.ts';
import { objectOf } from '../../ports/store.ts';
import type { Format } from './format.ts';
import { csv, json, jsonl, xml } from './formats.ts';
import { html } from './html.ts';
import { parquet } from './parquet.ts';
import { xlsx } from './xlsx.ts';

const FORMATS = new Map(Object.entries({ jsonl, json, csv, xml, parquet, xlsx, html }));
const OTHER_NAMES = new Map(Object.entries({ jl: 'jsonl', jsonlines: 'jsonl', ndjson: 'jsonl', htm: 'html' }));

/** The path that stands for stdout. */
export const STDOUT = '-';

/** Where rows are to go. */
export interface Output {
  readonly path: string;
  readonly format: Format;
  /** As with `-O`. Otherwise rows are added to those that the file has. */
  readonly overwrite: boolean;
}

export const isRemote = (path: string): boolean => /^[a-z][a-z\d+.-]+:\/\//i.test(path);

/** Reads `FILE` or, as in Scrapy, `FILE:format`. */
export function parseOutput(target: string, overwrite: boolean): Output {
  const [, path = target, named] = /^(.+):([a-z]+)$/i.exec(target) ?? [];
  if (isRemote(path)) objectOf(path);
  const name = (named ?? (path === STDOUT ? 'jsonl' : extname(path).slice(1))).toLowerCase();
  const format = FORMATS.get(OTHER_NAMES.get(name) ?? name);
  if (format) return { path, format, overwrite };
  if (/\.warc(\.gz)?$/i.test(path))
    throw new UsageError(`For a WARC file, crawl with -s ARCHIVE=true and then run: dragline export -o ${path}`);
  const known = Array.from(FORMATS.keys(), (each) => `.${each}`).join(', ');
  throw new UsageError(`Cannot tell a format from "${target}". End the name with one of ${known}, or write FILE:csv.`);
}
