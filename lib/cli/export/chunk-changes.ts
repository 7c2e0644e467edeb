import type { StoredDocument } from '../../model/document.ts';
import { type Change, changedFields, changeResults, readChanges } from '../../results/edition/changes.ts';
import { chunkChanges, chunkTable } from '../../results/tables/chunks.ts';
import { Copies, stemOf } from '../../results/tables/copies.ts';
import type { Table } from '../../results/tables/tables.ts';
import { type CrawlResults, visibleRows } from '../../results/tables/visible-rows.ts';
import { listCrawls } from '../../state/crawls.ts';
import type { Results, StoredCrawl } from '../backend/open-results.ts';
import { currentResults } from './current.ts';

/** A page's document before and after a crawl. */
type Versions = readonly [before: StoredDocument | undefined, after: StoredDocument | undefined];

function versionsOf({ change, row, fields = {} }: Change): Versions {
  const olds = Object.fromEntries(Object.entries(fields).map(([name, { old }]) => [name, old]));
  return [change === 'added' ? undefined : { ...row, ...olds }, change === 'removed' ? undefined : row] as Versions;
}

/** The wanted documents as a crawl left them: those that are current, with the changes of later crawls undone. */
async function documentsAfter(
  results: Results,
  crawl: StoredCrawl,
  table: Table,
  isWanted: (url: string) => boolean,
): Promise<StoredDocument[]> {
  const found = new Map<string, StoredDocument | undefined>();
  const note = (url: string, document?: StoredDocument): void => {
    if (!found.has(url) && isWanted(url)) found.set(url, document);
  };
  const current = await currentResults(results, crawl, false);
  const later = (results.ports && crawl.finish ? await listCrawls(results.ports.ledger) : [])
    .filter(({ spider, changes, finish }) => spider === crawl.spider && changes && finish!.at > crawl.finish!.at)
    .sort((a, b) => a.finish!.at - b.finish!.at);
  for (const next of later) {
    for await (const changes of readChanges({ ...current, crawl: next }, table)) {
      const versions = changes.map(versionsOf);
      for (const [before] of versions) if (before) note(before.url, before);
      for (const [, after] of versions) if (after) note(after.url);
    }
  }
  for await (const documents of visibleRows(current, table) as AsyncIterable<StoredDocument[]>)
    for (const document of documents) note(document.url, document);
  return [...found.values()].filter((document) => document !== undefined);
}

/**
 * A crawl's changes to the chunks that an export has. An export leaves out copies, so a page that has not changed comes or
 * goes when another spelling of its URL does.
 */
export function chunkChangeResults(
  results: Results,
  crawl: StoredCrawl,
  compared: CrawlResults,
  documents: Table,
  size?: number,
): CrawlResults {
  const table = chunkTable();
  return changeResults({ ...compared, tables: [table] }, async function* () {
    const copies = [new Copies(), new Copies()];
    const changed = new Set<string>();
    for await (const changes of readChanges(compared, documents)) {
      for (const [side, document] of changes.flatMap((change) => [...versionsOf(change).entries()])) {
        if (document) copies[side]!.add(document);
        if (document) changed.add(document.url);
      }
    }
    if (changed.size === 0) return;
    const stems = new Set(Array.from(changed, stemOf));
    const twins = await documentsAfter(results, crawl, documents, (url) => stems.has(stemOf(url)) && !changed.has(url));
    for (const twin of twins) for (const side of copies) side.add(twin);

    const ofPage = (page: string | undefined, versions: Versions): Change[] => {
      const [before, after] = versions.map((each, side) => (each && copies[side]!.has(each) ? undefined : each));
      return chunkChanges(before, after, size).map(({ old, now }) =>
        old && now
          ? { change: 'changed', page, row: now, fields: changedFields(table, old, now) }
          : { change: now ? 'added' : 'removed', page, row: (now ?? old)! },
      );
    };
    for await (const changes of readChanges(compared, documents))
      yield changes.flatMap((change) => ofPage(change.page, versionsOf(change)));
    for (const twin of twins) yield ofPage(twin.url, [twin, twin]);
  });
}
