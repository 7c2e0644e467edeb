import { createHash } from 'node:crypto';
import { accessSync, constants, existsSync, mkdirSync, readdirSync, realpathSync, rmSync, statSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { isRunning, replaceFileSync, syncFolder } from '../../base/durable.ts';
import { UsageError } from '../../base/errors.ts';
import type { CrawlResults } from '../tables/visible-rows.ts';
import type { Sink } from './format.ts';
import {
  EMPTY_LAYOUT,
  type Layout,
  matchLayout,
  type Part,
  readLayouts,
  readRange,
  saveLayouts,
  sizeOf,
} from './layout.ts';
import type { Output } from './output.ts';

// Writing a crawl to a file again replaces that crawl's rows and keeps the rest, so a resume or a rerun repeats none.
// The file is built beside the old one and renamed over it, so a kill leaves one or the other, whole.

export interface FileExport extends Output {
  /** Tells this crawl's rows from others'. */
  readonly owner: string;
  /** The folder that records whose rows are where, if there is one that can be written. */
  readonly records?: string;
}

const REPLACE_IT = 'Use -O to replace it, or name another file.';
const ROWS_ARE_STORED = 'They are still stored: run "dragline export" with -O, or with another file.';

/** Follows links, so that a link to the file stays one. */
function realPath(path: string): string {
  const absolute = resolve(path);
  return existsSync(absolute) ? realpathSync(absolute) : join(realPath(dirname(absolute)), basename(absolute));
}

/** Throws a `UsageError` unless a file could be put at this path. Missing folders count as makeable. */
export function checkWritable(path: string): void {
  const refuse = (why: string): never => {
    throw new UsageError(`Cannot write ${path}: ${why}.`);
  };
  const file = realPath(path);
  const exists = existsSync(file);
  if (exists && !statSync(file).isFile()) refuse('it is not a plain file. For stdout, use - as the name');
  let folder = dirname(file);
  while (!existsSync(folder)) folder = dirname(folder);
  if (!statSync(folder).isDirectory()) refuse(`${folder} is a file, not a folder`);
  for (const each of exists ? [folder, file] : [folder]) {
    try {
      accessSync(each, constants.W_OK);
    } catch {
      refuse(`${each} is not writable`);
    }
  }
}

interface Plan {
  /** What the file is to keep, with a place for this crawl's rows. */
  readonly parts: readonly Part[];
  /** The record that fits the file as it is now. */
  readonly current?: Layout;
}

async function planParts({ path, format, overwrite, owner, records }: FileExport): Promise<Plan> {
  const file = realPath(path);
  const size = existsSync(file) ? statSync(file).size : 0;
  if (size === 0) return { parts: [{ owner, bytes: 0 }] };
  const layouts = records === undefined ? [] : readLayouts(records, file, overwrite);
  const current = await matchLayout(file, layouts);
  if (overwrite) return { parts: [{ owner, bytes: 0 }], current };
  const isOurs = (part: Part): boolean => part.owner === owner;
  if (!current && layouts.at(-1)?.parts.some(isOurs)) {
    throw new UsageError(
      `${path} has been changed since this crawl was written to it, so rows could be repeated. ${REPLACE_IT}`,
    );
  }
  const known = current?.parts ?? [];
  const parts = [...known, ...(size > sizeOf(known) ? [{ bytes: size - sizeOf(known) }] : [])];
  if (!format.appends && !parts.every(isOurs)) {
    throw new UsageError(
      `${path} already has other data, and only .jsonl and .csv files can be added to. ${REPLACE_IT}`,
    );
  }
  return { parts: parts.some(isOurs) ? parts : [...parts, { owner, bytes: 0 }], current };
}

/** Rows can follow others' only under the same header. */
async function checkHeader(
  { path, owner }: FileExport,
  plan: readonly Part[],
  header: string,
  remedy: string,
): Promise<void> {
  if (!header || !plan.some((part) => part.owner !== owner && part.bytes > 0)) return;
  const start = await buffer(readRange(path, 0, Buffer.byteLength(header) * 2));
  const [found] = new TextDecoder().decode(start).replaceAll('"', '').split(/\r?\n/);
  if (found === header.trimEnd()) return;
  throw new UsageError(
    `${path} does not have the columns ${header.trimEnd()}, so rows cannot be added to it. ${remedy}`,
  );
}

/** Throws the `UsageError` that `writeFile` would, as far as that can be known before the crawl of these tables. */
export async function checkFile(target: FileExport, tables?: CrawlResults['tables']): Promise<void> {
  checkWritable(target.path);
  if (target.overwrite) return;
  const { parts } = await planParts(target);
  await checkHeader(target, parts, (tables && target.format.header?.({ tables })) ?? '', REPLACE_IT);
}

async function build(
  partial: string,
  target: FileExport,
  plan: readonly Part[],
  results: CrawlResults,
): Promise<{ layout: Layout; count: number }> {
  const { path, format, owner } = target;
  const header = format.header?.(results) ?? '';
  await checkHeader(target, plan, header, ROWS_ARE_STORED);
  const file = await open(partial, 'w');
  const hash = createHash('sha1');
  let [size, count, endsLine] = [0, 0, true];
  const sink: Sink = {
    async write(data) {
      const bytes = typeof data === 'string' ? Buffer.from(data) : data;
      if (bytes.length === 0) return;
      hash.update(bytes);
      [size, endsLine] = [size + bytes.length, bytes.at(-1) === 0x0a];
      await file.writeFile(bytes);
    },
  };
  try {
    if (existsSync(path)) await file.chmod(statSync(path).mode);
    const parts: Part[] = [];
    let offset = 0;
    for (const part of plan) {
      const start = size;
      if (part.owner === owner) {
        await sink.write(size === 0 ? header : endsLine ? '' : '\n');
        count = await format.write(results, sink);
      } else {
        for await (const bytes of readRange(path, offset, part.bytes)) await sink.write(bytes);
      }
      offset += part.bytes;
      parts.push({ owner: part.owner, bytes: size - start });
    }
    await file.sync();
    return { layout: { parts, digest: hash.digest('hex') }, count };
  } finally {
    await file.close();
  }
}

/** A name for the file in the making. Those that killed exports left behind are removed. */
function startPartial(file: string): string {
  const [folder, prefix] = [dirname(file), `.${basename(file)}.dragline-`];
  mkdirSync(folder, { recursive: true });
  for (const name of readdirSync(folder)) {
    const pid = name.startsWith(prefix) ? Number(name.slice(prefix.length)) : 0;
    if (pid > 0 && !isRunning(pid)) rmSync(join(folder, name), { force: true });
  }
  return join(folder, prefix + process.pid);
}

function versionOf(file: string): string {
  const stats = statSync(file, { throwIfNoEntry: false });
  return `${stats?.ino} ${stats?.size} ${stats?.mtimeMs}`;
}

/** Puts the crawl's rows in the file, each once, and gives their number. */
export async function writeFile(target: FileExport, results: CrawlResults): Promise<number> {
  checkWritable(target.path);
  const file = realPath(target.path);
  const partial = startPartial(file);
  try {
    for (;;) {
      const version = versionOf(file);
      const { parts, current } = await planParts(target);
      const { layout, count } = await build(partial, target, parts, results);
      // Another crawl has added its rows meanwhile, and the rename would drop them.
      if (versionOf(file) !== version && !target.overwrite) continue;
      // Both layouts are on record across the rename, so after a kill the file itself shows whether it happened.
      if (target.records) saveLayouts(target.records, file, [layout, current ?? EMPTY_LAYOUT]);
      replaceFileSync(partial, file);
      syncFolder(dirname(file));
      if (target.records) saveLayouts(target.records, file, [layout]);
      return count;
    }
  } finally {
    rmSync(partial, { force: true });
  }
}
