import { uniqueToken } from '../../ports/clock.ts';
import { compactTable, removeCopied } from '../../results/compaction/compact.ts';
import { removeRetired } from '../../results/edition/head.ts';
import { asDamage, type DamagedFiles } from '../../results/files/reading.ts';
import { readCrawlTables } from '../../results/tables/catalog.ts';
import { tablesOf } from '../../results/tables/tables.ts';
import { bookCompaction, type Compaction, dueCompactions } from '../../state/compactions.ts';
import type { Worker } from '../../worker/worker.ts';

/** Longer than Athena lets a query run by default: one that listed the JSON files before their copy came must end first. */
export const REMOVAL_GRACE_MS = 3_600_000;
/** Under the minute between two sweeps. */
const TURN_MS = 40_000;
/** For the file in hand to be ended and put. */
const RESERVE_MS = 30_000;

/** False if time ran out. A table with a damaged file is left as it is. */
async function doStep({ ports }: Worker, { crawl, step }: Compaction, isOutOfTime: () => boolean): Promise<boolean> {
  const { store } = ports;
  const onDamage = ({ message }: DamagedFiles): void =>
    ports.log('ERROR', `Not all is compacted. ${message}`, { crawl: crawl.id });
  const unlessDamaged = (error: unknown): void => onDamage(asDamage(error));
  for (const table of [...((await readCrawlTables({ store, onDamage }, crawl.id)) ?? []), ...tablesOf([])]) {
    const work =
      step === 'copy'
        ? compactTable(ports, crawl, table, isOutOfTime)
        : removeCopied(store, crawl, table.name, isOutOfTime);
    if ((await work.catch(unlessDamaged)) === false) return false;
  }
  if (step === 'copy') {
    await bookCompaction(ports.ledger, { crawl, step: 'remove', dueAt: ports.clock.now() + REMOVAL_GRACE_MS });
  } else {
    await removeRetired(ports, crawl.spider, crawl.id).catch(unlessDamaged);
  }
  return true;
}

/** Takes a turn at rewriting finished crawls as Parquet. Each step may be repeated, so its lease only spares work. */
export async function compactDue(worker: Worker, turnMs = TURN_MS): Promise<void> {
  const { ledger, clock } = worker.ports;
  const endsAt = clock.now() + turnMs;
  const isOutOfTime = (): boolean => clock.now() >= endsAt || worker.ports.remainingMs() < RESERVE_MS;
  for (const entry of await dueCompactions(ledger, clock.now())) {
    const value = { ...entry.value, leasedUntil: clock.now() + worker.graceMs };
    const [lease] = await ledger.put([{ ...entry, tag: uniqueToken(clock), value, if: [entry.tag] }]);
    if (!lease!.written) continue;
    if (await doStep(worker, entry.value, isOutOfTime)) await ledger.delete([entry]);
    else await ledger.put([entry]);
    if (isOutOfTime()) return;
  }
}
