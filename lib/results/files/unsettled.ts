import { GzippedLines } from '../../base/gzipped-lines.ts';
import type { Ports, WorkerPorts } from '../../ports/ports.ts';
import { dropNotes } from '../../state/incremental.ts';
import { crawlPartition } from '../../state/partitions.ts';
import { readRows } from '../../state/rows.ts';
import { scan } from '../../state/scan.ts';
import { openFiles } from './lines.ts';
import { ignoreDamage } from './reading.ts';

// A request may be stored twice, perhaps from two downloads that ended differently. The write that settled its row is the
// one that the crawl's final counts tell of, so the lines of any other are taken out before the crawl is announced.

/** Runs `store`, which puts a batch's files and tells whether it then settled all their rows. Until it has, the keys are noted. */
export async function whileNoted(
  { ledger }: Ports,
  crawl: string,
  name: string,
  keys: readonly string[],
  store: () => Promise<boolean>,
): Promise<void> {
  const key = { partition: crawlPartition(crawl, 'writing'), sort: name };
  await ledger.put([{ ...key, tag: 'writing', value: keys }]);
  // A note that stays costs only a look at its files.
  if (await store()) await ledger.delete([key]).catch(() => {});
}

const WRITE = /^\{"request_id":"([^"]*)","write_id":"([^"]*)"(?:[^{]*?"dragline_memory":"([^"]*)")?/;

async function trim({ ledger, store }: Ports, crawl: string, batch: string, key: string): Promise<void> {
  if (!(await store.get(key, { offset: 0, length: 1 }))) return;
  const [kept, lost] = [new GzippedLines(), new Set<string | undefined>()];
  let hasKept = false;
  for await (const file of openFiles(store, [key])) {
    await file.verify();
    for await (const lines of file.lines()) {
      const heads = lines.map((line) => WRITE.exec(line)!);
      const rows = await readRows(ledger, crawl, new Set(heads.map((head) => head[1]!)), { consistent: true });
      for (const { 1: request, 2: write, 3: memory, input: line } of heads) {
        const isKept = rows.get(request!)?.write === write;
        if (isKept) kept.add(line);
        else lost.add(memory);
        hasKept ||= isKept;
      }
    }
  }
  if (lost.size === 0) return;
  // First, as only these lines tell which pages would be remembered for rows that are no longer there.
  await dropNotes(store, crawl, batch, lost);
  await (hasKept ? store.put(key, kept.end()) : store.delete([key]));
}

/** For a finished crawl. Undefined if it has to go on later. */
export function removeUnsettled(ports: WorkerPorts, crawl: string): Promise<true | undefined> {
  return scan<string[], true>(ports, crawl, {
    name: 'unsettled',
    partitions: [crawlPartition(crawl, 'writing')],
    step: 1,
    totals: true,
    async visit([note]) {
      // Publishing names a damaged file.
      for (const key of note!.value) await trim(ports, crawl, note!.sort, key).catch(ignoreDamage);
      await ports.ledger.delete([note!]);
    },
  });
}
