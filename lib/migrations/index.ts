import { assertReadable, FORMAT } from '../model/formats.ts';
import type { Ports } from '../ports/ports.ts';
import { listCrawls } from '../state/crawls.ts';
import { readEntry, updateEntry } from '../state/entries.ts';
import { isOutOfTime } from '../state/scan.ts';
import type { Worker } from '../worker/worker.ts';

/** Takes what is stored from one format to the next, and is safe to repeat. It yields places from which it can go on. */
export type Step = (worker: Worker, after: string) => AsyncIterable<string>;

const STEPS: Record<number, () => Promise<{ step: Step }>> = {
  1: () => import('./1-to-2.ts'),
  2: () => import('./2-to-3.ts'),
};

interface Progress {
  readonly format: number;
  /** The last place that the step from this format gave. */
  readonly after?: string;
  /** Until then, a worker may be at work on the old format. */
  readonly busyUntil?: number;
}

const KEY = { partition: 'formats', sort: 'stored' };

/** Neither release noted its format, and the second left the first's files as they were, so both start at the first step. */
async function isOfARelease({ ledger, store }: Ports): Promise<boolean> {
  const crawls = await listCrawls(ledger);
  if (crawls.length > 0) return crawls.some(({ format }) => format === 1);
  // A folder may have lost its state file.
  for await (const _ of store.list('definitions/')) return true;
  return false;
}

/** Whether a folder or a stack needs no migration. Throws a `UsageError` if a later version has used it. */
export async function isUpToDate(ports: Ports, subject: string, graceMs = 0): Promise<boolean> {
  let progress = (await readEntry<Progress>(ports.ledger, KEY))?.value;
  if (!progress) {
    // The workers that a deploy has just replaced are waited out.
    const first = (await isOfARelease(ports))
      ? { format: 1, busyUntil: graceMs && ports.clock.now() + graceMs }
      : { format: FORMAT };
    progress = await updateEntry<Progress>(ports, KEY, (noted) => (noted ? undefined : first));
  }
  assertReadable('entry', progress!.format, subject);
  return progress!.format === FORMAT;
}

/** Runs the steps that are left, for as long as there is time and no other worker is at them. True once all are done. */
export async function migrate(worker: Worker): Promise<boolean> {
  const { ports, graceMs } = worker;
  if (await isUpToDate(ports, 'The stack', graceMs)) return true;
  const now = ports.clock.now();
  let mine: Progress | undefined;
  await updateEntry<Progress>(ports, KEY, (noted) => {
    return (mine = noted!.busyUntil! > now ? undefined : { ...noted!, busyUntil: graceMs && now + graceMs });
  });
  if (!mine) return false;
  let { format, after = '' } = mine;
  try {
    for (; format < FORMAT; [format, after] = [format + 1, ''])
      for await (after of (await STEPS[format]!()).step(worker, after)) if (isOutOfTime(ports)) return false;
    return true;
  } finally {
    await updateEntry<Progress>(ports, KEY, () => ({ format, after }));
  }
}
