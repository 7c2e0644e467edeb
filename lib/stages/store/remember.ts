import { saveTables } from '../../results/tables/catalog.ts';
import { saveCrawlRow } from '../../results/tables/crawls.ts';
import { type Note, packList, saveNotes } from '../../state/incremental.ts';
import type { Row } from '../../state/rows.ts';
import type { BatchContext } from '../../worker/context.ts';
import type { Processed } from './process-item.ts';

const tablesRecord = (): { isWritten?: boolean } => ({});

/** Comes before a worker's first rows of a crawl, as a deploy may have changed the definitions since the crawl began. */
export async function recordTables(batch: BatchContext, since?: ReadonlyMap<string, number>): Promise<void> {
  const record = batch.once(tablesRecord);
  if (record.isWritten) return;
  await saveTables(batch.ports, batch.crawl.id, batch.spider, since);
  await saveCrawlRow(batch.ports.store, batch.crawl);
  record.isWritten = true;
}

/** Whether a page's rows are no longer those that are remembered: it is gone, has moved, or gave others before it failed. */
function isOutdated({ report, tables = {} }: Row): boolean {
  return (
    report!.status === 404 || report!.status === 410 || report!.location !== undefined || Object.keys(tables).length > 0
  );
}

/** Notes what to remember of these stored pages. One with an invalid item is left to be tried again. */
export async function remember(
  { ports, crawl }: BatchContext,
  name: string,
  pages: readonly (readonly [Processed, Row])[],
): Promise<void> {
  const notes: Note[] = [];
  for (const [{ message, steps }, row] of pages) {
    const { job, report, note, trace } = message;
    const { state, tables = {}, invalid } = row;
    if (note && report.unchanged) notes.push(note);
    else if (note && state === 'done' && !invalid) {
      const { digest, packed } = packList(steps);
      notes.push({ ...note, pipelineSteps: packed, memory: { ...note.memory, tables, pipelineSteps: digest } });
    } else if (trace?.memory && job.kind === 'page' && job.known && isOutdated(row)) notes.push(trace.memory);
  }
  await saveNotes(ports.store, crawl.id, name, notes);
}
