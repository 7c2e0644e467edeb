import type { Key, Ledger } from '../../ports/ledger.ts';
import { readEntry } from '../../state/entries.ts';

const keyOf = (crawl: string): Key => ({ partition: 'spider-files', sort: crawl });

/** A local crawl that was started from a file outside `spiders/` cannot be continued or retried by its spider's name. */
export async function rememberSpiderFile(ledger: Ledger, crawl: string, file: string | undefined): Promise<void> {
  if (file !== undefined) await ledger.put([{ ...keyOf(crawl), tag: 'file', value: file }]);
}

/** What to type for a crawl's spider: its file or its name. */
export async function targetOf(ledger: Ledger, crawl: { id: string; spider: string }): Promise<string> {
  return (await readEntry<string>(ledger, keyOf(crawl.id)))?.value ?? crawl.spider;
}
