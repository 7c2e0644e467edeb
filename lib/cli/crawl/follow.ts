import { setTimeout as sleep } from 'node:timers/promises';
import { type Backend, snapshot } from '../backend/backend.ts';
import { stateOf } from '../backend/crawl-state.ts';
import { createProgress } from '../output/progress.ts';
import { hasEnded, type Snapshot, summarize } from '../output/summary.ts';
import { note, setLiveLine } from '../output/terminal.ts';
import { commandLine } from '../output/wording.ts';
import { withInterrupts } from './interrupts.ts';

const LOCAL_POLL_MS = 250;
/** Each look is two reads of the ledger, which a stack pays for. */
export const STACK_POLL_MS = 2000;

export interface Following {
  /** Sees each look at the crawl. Defaults to the progress line. */
  readonly show?: (snapshot: Snapshot) => void | Promise<void>;
  /** Runs between the finish and the summary. */
  readonly onFinish?: (snapshot: Snapshot) => Promise<void>;
}

/** Watches a crawl that runs elsewhere until it finishes, and gives the exit code. Ctrl-C leaves it running. */
export async function followCrawl(
  backend: Backend,
  id: string,
  { show = createProgress(), onFinish }: Following = {},
): Promise<number> {
  const outcome = await withInterrupts(async ({ signal, exitCode }): Promise<Snapshot | number> => {
    while (!signal.aborted) {
      const current = await snapshot(backend.ports.ledger, id);
      await show(current);
      if (hasEnded(current.crawl)) return current;
      if (stateOf(backend, current.crawl) === 'idle') {
        // Its process may have finished it, and gone, since that look.
        if (hasEnded((await snapshot(backend.ports.ledger, id)).crawl)) continue;
        note(`No process is running crawl ${id}. Continue it with: dragline crawl --crawl ${id}`, 'yellow');
        return 1;
      }
      await sleep(backend.stack === undefined ? LOCAL_POLL_MS : STACK_POLL_MS, undefined, { signal }).catch(() => {});
    }
    note(`Crawl ${id} goes on. To end it: ${commandLine(backend, `stop ${id}`)}`, 'yellow');
    return exitCode();
  }).finally(() => setLiveLine(''));
  if (typeof outcome === 'number') return outcome;
  await onFinish?.(outcome);
  return summarize(backend, outcome);
}
