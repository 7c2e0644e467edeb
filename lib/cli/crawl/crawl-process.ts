// One of several crawls of one command. A process of its own keeps its memory, descriptors and crashes from the others.
import { toError } from '../../base/errors.ts';
import { explain } from '../output/explain.ts';
import { superviseCrawl } from './supervisor.ts';
import type { CrawlOrder, ThreadReport } from './thread-messages.ts';

const interruption = new AbortController();
const end = (report: ThreadReport): void => void process.send!(report, () => process.exit());

// A terminal's Ctrl-C reaches every process of the command, which passes it on by itself.
process.on('SIGINT', () => {}).on('SIGTERM', () => interruption.abort());
// The command was killed, and its crawls must not outlive it.
process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));
process.on('message', (order: CrawlOrder | 'interrupt') => {
  if (order === 'interrupt') return interruption.abort();
  superviseCrawl(order, interruption.signal, (report) => process.send!(report)).then(
    () => end({ type: 'ended' }),
    (error: unknown) => end({ type: 'failed', message: explain(toError(error)), isUsage: false }),
  );
});
