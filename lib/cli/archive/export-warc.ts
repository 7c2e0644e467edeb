import { createHash } from 'node:crypto';
import { createReadStream, existsSync } from 'node:fs';
import { basename } from 'node:path';
import { Readable } from 'node:stream';
import { createGzip, gunzipSync, constants } from 'node:zlib';
import { counted } from '../../base/counted.ts';
import { UsageError } from '../../base/errors.ts';
import { readWarc, type WarcEntry } from '../../content/warc/read.ts';
import { encodeRecord, newRecordId, RECORD_END, recordHead, type WarcRecord } from '../../content/warc/record.ts';
import { recordedRequests } from '../../download/archive/build-index.ts';
import {
  exchangeFields,
  fileIn,
  keptIn,
  OWN_FIELDS,
  ownField,
  responseHead,
  zipped,
} from '../../download/archive/records.ts';
import { findVersion } from '../../download/archive/file-versions.ts';
import { archivePrefix } from '../../model/archive.ts';
import { readChunks, type Store } from '../../ports/store.ts';
import type { StoredCrawl } from '../backend/open-results.ts';
import { note } from '../output/terminal.ts';
import { writeWhole } from './write-whole.ts';

/** The path and whether it is gzipped, if an output names a WARC file. */
export function warcOutput(target: string): { path: string; isGzipped: boolean } | undefined {
  const [, path = target, format = target] = /^(.+):(warc(?:\.gz)?)$/i.exec(target) ?? [];
  return /(?:^|\.)warc(?:\.gz)?$/i.test(format) ? { path, isGzipped: /\.gz$/i.test(format) } : undefined;
}

const partOf = (crawl: StoredCrawl): string => `isPartOf: ${crawl.id}\r\n`;

function warcinfo(crawl: StoredCrawl, path: string): Buffer {
  const fields = {
    'WARC-Type': 'warcinfo',
    'WARC-Record-ID': newRecordId(),
    'WARC-Date': new Date().toISOString(),
    'WARC-Filename': basename(path),
    'Content-Type': 'application/warc-fields',
  };
  const about = `software: Dragline\r\nformat: WARC File Format 1.1\r\n${partOf(crawl)}`;
  return encodeRecord(fields, Buffer.from(about));
}

/** Whether a file is an earlier export of this crawl, which loses nothing by being replaced. */
async function isExportOf(crawl: StoredCrawl, path: string): Promise<boolean> {
  const start = Buffer.concat(await createReadStream(path, { end: 600 }).toArray());
  try {
    const text = start[0] === 0x1f ? gunzipSync(start, { finishFlush: constants.Z_SYNC_FLUSH }) : start;
    return start.length === 0 || text.includes(partOf(crawl));
  } catch {
    return false;
  }
}

/** The crawl's own files, and then the records in others' that its rows name, as a reparse's do. */
async function* entriesOf(store: Store, crawl: StoredCrawl): AsyncGenerator<[key: string, entry: WarcEntry]> {
  const prefix = archivePrefix(crawl.id, 'warc');
  async function* read(key: string, start = 0, size = Infinity): AsyncGenerator<[string, WarcEntry]> {
    const range = async (offset: number, wanted: number): Promise<Buffer> => {
      const length = Math.min(wanted, size - offset);
      const bytes = length > 0 ? await store.get(key, { offset: start + offset, length }) : undefined;
      return bytes ? Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length) : Buffer.alloc(0);
    };
    for await (const entry of readWarc(range)) yield [key, { ...entry, offset: start + entry.offset }];
  }
  for await (const key of store.list(prefix)) yield* read(key);
  if (crawl.settings && crawl.settings.replay === undefined) return;
  for await (const { record } of recordedRequests(store, crawl)) {
    if (record && !record.key.startsWith(prefix)) yield* read(record.key, record.offset, record.length);
  }
}

/** A record whose body became a file, with the body put back; undefined if that file has been deleted. */
async function withFile(store: Store, record: WarcRecord): Promise<AsyncIterable<Uint8Array> | undefined> {
  const file = fileIn(record)!;
  const { bytes, sha256 } = file;
  const path = await findVersion(store, file);
  if (!path) return undefined;
  const kept = keptIn(record);
  const head = responseHead(kept, bytes);
  // Digests come before the block, so the file is read again.
  const block = createHash('sha256').update(head);
  for await (const chunk of readChunks(store, path)) block.update(chunk);
  const fields = {
    ...exchangeFields('response', kept.target, kept.at, record.fields.get('warc-record-id')!),
    'WARC-Payload-Digest': `sha256:${sha256}`,
    'WARC-Block-Digest': `sha256:${block.digest('hex')}`,
    [OWN_FIELDS.fingerprint]: ownField(record, 'fingerprint'),
  };
  return (async function* () {
    yield Buffer.concat([recordHead(fields, head.length + bytes), head]);
    yield* readChunks(store, path);
    yield RECORD_END;
  })();
}

/** Writes a crawl's archive as one WARC file. */
export async function exportWarc(
  store: Store,
  crawl: StoredCrawl,
  { path, isGzipped, overwrite }: { path: string; isGzipped: boolean; overwrite: boolean },
): Promise<void> {
  if (!overwrite && existsSync(path) && !(await isExportOf(crawl, path)))
    throw new UsageError(`${path} exists, and is no export of crawl ${crawl.id}. To replace it, use -O.`);
  let responses = 0;
  async function* content(): AsyncGenerator<Uint8Array> {
    yield isGzipped ? zipped(warcinfo(crawl, path)) : warcinfo(crawl, path);
    for await (const [key, entry] of entriesOf(store, crawl)) {
      if ('problem' in entry) {
        note(`${key} has a damaged record at offset ${entry.offset}, which is left out. ${entry.problem}`, 'yellow');
        continue;
      }
      if (entry.fields.get('warc-type') !== 'request') responses++;
      const whole = ownField(entry, 'file') === undefined ? undefined : await withFile(store, entry);
      if (whole)
        yield* isGzipped ? Readable.from(whole, { objectMode: false }).compose(createGzip({ level: 1 })) : whole;
      else yield isGzipped ? (entry.member ?? zipped(entry.bytes)) : entry.bytes;
    }
    if (responses === 0)
      throw new UsageError(
        `Crawl ${crawl.id} has no archive, or it has expired. Only a crawl that is run with -s ARCHIVE=true keeps its pages.`,
      );
  }
  await writeWhole(path, content());
  if (path !== '-') note(`Wrote ${counted(responses, 'response')} of crawl ${crawl.id} to ${path}.`);
}
