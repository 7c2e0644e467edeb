// Exports of the table `documents`. `results` are those of `exportedResults`.
import { statSync } from 'node:fs';
import { z } from 'zod';
import { UsageError } from '../../base/errors.ts';
import { contentTools } from '../../content/on-demand/load.ts';
import { DocumentRow, type StoredDocument } from '../../model/document.ts';
import { defineItem } from '../../model/item.ts';
import { writeMarkdown } from '../../results/export/markdown.ts';
import { columnsOf } from '../../results/tables/columns.ts';
import { type CrawlResults, visibleRows } from '../../results/tables/visible-rows.ts';

const ChunkRow = defineItem('chunks', {
  id: z.string(),
  url: z.string(),
  title: z.string().nullable(),
  headings: z.array(z.string()),
  markdown: z.string(),
});

/** A reader of the crawl's documents. It throws if there are none. */
function documentsOf(results: CrawlResults): () => AsyncIterable<StoredDocument[]> {
  const table = results.tables.find(({ name }) => name === DocumentRow.table);
  if (table) return () => visibleRows(results, table) as AsyncIterable<StoredDocument[]>;
  throw new UsageError(`Crawl ${results.crawl.id} has no documents. To store them, use: dragline crawl URL --content`);
}

/** Gives the number of pages. */
export function exportMarkdown(results: CrawlResults, folder: string): Promise<number> {
  if (folder === '' || statSync(folder, { throwIfNoEntry: false })?.isFile())
    throw new UsageError(`--markdown takes a folder, and "${folder}" is not one.`);
  return writeMarkdown(folder, documentsOf(results));
}

/** The documents' chunks as a table of their own, so that every format of export suits them. */
export function chunkResults(results: CrawlResults, size: string | undefined): CrawlResults {
  if (size !== undefined && !/^[1-9]\d{0,8}$/.test(size))
    throw new UsageError(`--chunk-size takes a whole number of characters, such as 2000, and not "${size}".`);
  const read = documentsOf(results);
  return {
    ...results,
    tables: [{ name: ChunkRow.table, columns: columnsOf(ChunkRow), spiders: [] }],
    async *rows() {
      const seen = new Set<string>();
      for await (const documents of read()) {
        yield documents.flatMap(({ url, title, markdown, anchors }) => {
          // Two requests can end at one URL, and an id must not come twice.
          if (!markdown || seen.size === seen.add(url).size) return [];
          const chunks = contentTools().toChunks(url, { markdown, anchors }, size === undefined ? size : Number(size));
          return chunks.map((chunk) => ({ ...chunk, title }));
        });
      }
    },
  };
}
