import { detached } from '../../base/collections.ts';
import { DocumentRow, type StoredDocument } from '../../model/document.ts';
import { fromRaw } from '../files/json-line.ts';
import type { Reading } from '../files/reading.ts';
import type { Fields } from './values.ts';
import { type CrawlResults, rawLines, visibleLines } from './visible-rows.ts';

/** What servers let a path's end vary by: `/guide`, `/guide/`, `/guide.html` and `/guide/index.html` may be one page. */
const ENDING = /(?:\/(?:index|default))?(?:\.(?:[sx]?html?|php|aspx?|jsp|cfm)|\/)?$/i;

/** What the spellings of one URL have in common. */
export const stemOf = (url: string): string => url.replace(/^[^?#]*/, (path) => path.replace(ENDING, ''));

export type Print = Pick<StoredDocument, 'url' | 'content_hash'>;

const keyOf = ({ url, content_hash: hash }: Print): string => `${hash} ${stemOf(url)}`;

/** Finds the documents that another spelling of the same URL has too. The shortest is kept, in whatever order they come. */
export class Copies {
  readonly #kept = new Map<string, string>();

  add(document: Print): void {
    if (!document.content_hash) return;
    const [{ url }, key] = [document, keyOf(document)];
    const kept = this.#kept.get(key);
    if (kept === undefined || url.length < kept.length || (url.length === kept.length && url < kept))
      this.#kept.set(detached(key), detached(url));
  }

  has(document: Print): boolean {
    return (this.#kept.get(keyOf(document)) ?? document.url) !== document.url;
  }
}

const HASH_KEY = ',"content_hash":"';

/** From the two ends of a raw line, so that its text is not read. A quote within a value has a backslash before it. */
function printOf(line: string): Print {
  const url = /,"url":"((?:[^"\\]|\\.)*)"/.exec(line)?.[1] ?? '';
  const at = line.lastIndexOf(HASH_KEY);
  const start = at + HASH_KEY.length;
  return {
    url: fromRaw(url).replace(/\\(.)/g, '$1'),
    content_hash: at < 0 ? null : line.slice(start, line.indexOf('"', start)),
  };
}

async function* originals(read: () => AsyncIterable<Fields[]>): AsyncGenerator<Fields[]> {
  const copies = new Copies();
  for await (const documents of read()) for (const each of documents) copies.add(each as Print);
  for await (const documents of read()) yield documents.filter((each) => !copies.has(each as Print));
}

/** The same results, with no document that is a copy. */
export function withoutCopies(results: CrawlResults): CrawlResults {
  const { rows } = results;
  return {
    ...results,
    async *lines(table) {
      if (table.name !== DocumentRow.table) return yield* rawLines(results, table);
      let copies = new Copies();
      // The shorter URL may have been seen in a file that is then left out.
      const onDamage: Reading['onDamage'] =
        results.onDamage && ((damage) => ((copies = new Copies()), results.onDamage!(damage)));
      const survey = (line: string): void => copies.add(printOf(line));
      for await (const lines of visibleLines({ ...results, onDamage }, table, 'latin1', survey))
        yield lines.filter((line) => !copies.has(printOf(line)));
    },
    rows: rows && ((table) => (table.name === DocumentRow.table ? originals(() => rows(table)) : rows(table))),
  };
}
