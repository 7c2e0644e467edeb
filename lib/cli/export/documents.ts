import { statSync } from 'node:fs';
import { counted } from '../../base/counted.ts';
import { UsageError } from '../../base/errors.ts';
import { DocumentRow, type StoredDocument } from '../../model/document.ts';
import { writeMarkdown } from '../../results/export/markdown.ts';
import { OwnFiles } from '../../results/export/own-files.ts';
import { chunksOf, chunkTable } from '../../results/tables/chunks.ts';
import { withoutCopies } from '../../results/tables/copies.ts';
import { type CrawlResults, visibleRows } from '../../results/tables/visible-rows.ts';
import { isUnpublished } from '../output/summary.ts';
import { note } from '../output/terminal.ts';
import type { CurrentResults } from './current.ts';
import type { StoredCrawl } from '../backend/open-results.ts';

/** A reader of the crawl's documents. It throws if there are none. */
function documentsOf(results: CrawlResults): () => AsyncIterable<StoredDocument[]> {
  const table = results.tables.find(({ name }) => name === DocumentRow.table);
  if (table) return () => visibleRows(results, table) as AsyncIterable<StoredDocument[]>;
  throw new UsageError(`Crawl ${results.crawl.id} has no documents. To store them, use: dragline crawl URL --content`);
}

/**
 * Writes the site as it is now, and removes the files of pages that are gone. A crawl whose pages are in no edition, such as
 * a reparse, gives its own instead. Nothing has judged those to be the whole site, so no file is removed then.
 */
export async function exportMarkdown(
  own: CrawlResults,
  crawl: StoredCrawl,
  current: CurrentResults,
  folder: string,
): Promise<void> {
  if (folder === '' || statSync(folder, { throwIfNoEntry: false })?.isFile())
    throw new UsageError(`--markdown takes a folder, and "${folder}" is not one.`);
  const isUntracked = crawl.changes === null && !isUnpublished(crawl);
  const isWhole = !isUntracked && current.tables.some(({ name }) => name === DocumentRow.table);
  const read = documentsOf(isWhole ? current : own);
  const files = new OwnFiles(folder, current.owner);
  const pages = counted(await writeMarkdown(files, read), 'page');
  if (!isWhole)
    return note(
      `Wrote ${pages} of crawl ${crawl.id} and llms.txt to ${folder}. That crawl is not published, so they may not be the whole site, and no file was removed.`,
      'yellow',
    );
  const removed = files.removeRest();
  note(`Wrote ${pages} and llms.txt to ${folder}${removed ? `, and removed ${counted(removed, 'old file')}` : ''}.`);
}

export function chunkSize(text: string | undefined): number | undefined {
  if (text === undefined || /^[1-9]\d{0,8}$/.test(text)) return text === undefined ? text : Number(text);
  throw new UsageError(`--chunk-size takes a whole number of characters, such as 2000, and not "${text}".`);
}

/** The documents' chunks as a table of their own, so that every format of export suits them. */
export function chunkResults(results: CrawlResults, sizeText: string | undefined): CrawlResults {
  const [size, read] = [chunkSize(sizeText), documentsOf(withoutCopies(results))];
  return {
    ...results,
    tables: [chunkTable()],
    async *rows() {
      const seen = new Set<string>();
      // Two requests can end at one URL, and an id must not come twice.
      const isNew = ({ url, markdown }: StoredDocument): boolean => Boolean(markdown) && seen.size < seen.add(url).size;
      for await (const documents of read()) yield documents.filter(isNew).flatMap((each) => chunksOf(each, size));
    },
  };
}
