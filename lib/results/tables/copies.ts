import { detached } from '../../base/collections.ts';
import { sha1 } from '../../base/hash.ts';
import { DocumentRow, type StoredDocument } from '../../model/document.ts';
import { type CrawlResults, visibleRows } from './visible-rows.ts';

/** What servers let a path's end vary by: `/guide`, `/guide/`, `/guide.html` and `/guide/index.html` may be one page. */
const ENDING = /(?:\/(?:index|default))?(?:\.(?:[sx]?html?|php|aspx?|jsp|cfm)|\/)?$/i;

/** Finds the URLs whose document another spelling of the same URL has too. The shortest is kept, in whatever order they come. */
export class Copies {
  readonly urls = new Set<string>();
  readonly #kept = new Map<string, string>();

  add({ url, content_hash: hash }: StoredDocument): void {
    if (!hash) return;
    const key = sha1(
      url.replace(/^[^?#]*/, (path) => path.replace(ENDING, '')),
      hash,
    );
    const own = detached(url);
    const [kept, copy] = [own, this.#kept.get(key) ?? own].sort((a, b) => a.length - b.length || (a < b ? -1 : 1));
    this.#kept.set(key, kept!);
    if (copy !== kept) this.urls.add(copy!);
  }
}

/** The same results, with no document that is a copy. */
export function withoutCopies(results: CrawlResults): CrawlResults {
  let copies: Copies | undefined;
  return {
    ...results,
    async *rows(table) {
      if (table.name !== DocumentRow.table) return yield* visibleRows(results, table);
      const read = () => visibleRows(results, table) as AsyncIterable<StoredDocument[]>;
      if (!copies) {
        copies = new Copies();
        for await (const documents of read()) for (const document of documents) copies.add(document);
      }
      for await (const documents of read()) yield documents.filter(({ url }) => !copies!.urls.has(url));
    },
  };
}
