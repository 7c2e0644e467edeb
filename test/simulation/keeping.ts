import assert from 'node:assert/strict';
import { hash } from 'node:crypto';
import type { Response } from 'dragline';
import { failsDigest } from '../../lib/content/warc/record.ts';
import { keptIn, unzipRecord } from '../../lib/download/archive/records.ts';
import type { Crawl } from '../../lib/model/crawl.ts';
import type { Place } from './place.ts';
import type { Answer } from './web.ts';

// The archive and files, in the seeds that have the archive on.

const FILES = 'http://b.test/file/';

export const isFile = (url: string) => url.startsWith(FILES);

/** Pages share three files, of which one is behind a redirect, and a page with a tag stores one of its own. */
export function* filesFrom(response: Response<any>, items: number, tag?: string) {
  if (items > 0) yield response.download(FILES + items, { callback: 'stored', meta: { from: response.url } });
  if (tag) response.saveFile(tag);
}

/** A file differs each time that it is sent. */
export function fileAnswer(href: string, hit: number): Answer {
  if (href === `${FILES}3`) return { status: 302, headers: { location: `${FILES}moved` } };
  return { body: `${href} ${hit}`, headers: { 'content-type': 'text/plain' } };
}

/** Every record and file that a row names is there and whole. A later crawl may have stored a file anew. */
export async function checkKept(place: Place, crawl: Crawl, isOnlyCrawl: boolean) {
  const requests = await place.rows('requests', crawl.id);
  const facts = await place.rows('facts', crawl.id);
  for (const row of requests) {
    const { request_id, url, status, reason, warc_filename, warc_record_offset, warc_record_length } = row;
    if (status !== undefined && reason !== 'already stored') assert(warc_filename, `${url} has a record.`);
    if (!warc_filename) continue;
    const member = await place.store.get(warc_filename, { offset: warc_record_offset, length: warc_record_length });
    assert(member, 'A record that a row names is there.');
    const record = unzipRecord(member);
    assert(!failsDigest(record.block, record.fields.get('warc-block-digest')), 'A record is whole.');
    assert.deepEqual([keptIn(record).target, keptIn(record).status], [url, status], 'A row names its own record.');
    const shown = facts.find((fact) => fact.request_id === request_id);
    if (shown)
      assert.equal(
        JSON.parse(String(keptIn(record).body)).version,
        shown.version,
        'A record is the page that was parsed.',
      );
  }
  const files = await place.rows('dragline_files', crawl.id);
  const paths = files.map(({ path }): string => path);
  assert.equal(new Set(paths).size, paths.length, 'A file has one row.');
  const checksums = await place.rows('checksums', crawl.id);
  for (const { path, sha256 } of [...files, ...checksums]) {
    const bytes = await place.store.get(path);
    assert(bytes, 'A file that a row names is there.');
    if (isOnlyCrawl) assert.equal(hash('sha256', bytes), sha256, 'A file is as its row says.');
  }
  if (crawl.stopping) return;
  for (const { url } of facts)
    assert(
      checksums.some(({ from }) => from === url),
      `The file of ${url} was stored.`,
    );
  for (const { path } of checksums) assert(paths.includes(path), 'A stored file is listed.');
}
