import type { Ports } from '../ports/ports.ts';
import { listPages } from './entries.ts';
import { crawlPartition } from './partitions.ts';

/**
 * Runs `write`, which puts a batch's files, with their keys noted in the ledger meanwhile. The batch settles its rows only
 * after this, so a note that stays names files whose requests some other batch has stored, perhaps from another download.
 */
export async function whileNoted(
  { ledger }: Ports,
  crawl: string,
  name: string,
  keys: readonly string[],
  write: () => Promise<void>,
): Promise<void> {
  const key = { partition: crawlPartition(crawl, 'writing'), sort: name };
  await ledger.put([{ ...key, tag: 'writing', value: keys }]);
  await write();
  await ledger.delete([key]);
}

/** For a finished crawl. The views would otherwise show a page's items from one download, and its request from another. */
export async function removeUnsettledFiles({ ledger, store }: Ports, crawl: string): Promise<void> {
  for await (const notes of listPages<string[]>(ledger, crawlPartition(crawl, 'writing'))) {
    await store.delete(notes.flatMap(({ value }) => value));
    await ledger.delete(notes);
  }
}
