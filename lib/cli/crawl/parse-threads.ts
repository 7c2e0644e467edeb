import { parentPort, Worker } from 'node:worker_threads';
import { compilations } from '../../project/load-module.ts';
import type { WorkerPorts } from '../../ports/ports.ts';
import { serveParsing } from '../../runtime/local/threads/serve.ts';
import type { ThreadSource } from '../../runtime/local/threads/pool.ts';
import { resolveTarget } from '../input/target.ts';
import { resourceLimits, type ThreadReport } from './thread-messages.ts';

/** What a parse thread starts with. It takes the compiled files, since the user may have edited them meanwhile. */
export interface ParseOrder {
  readonly parse: string;
  readonly crawl: string;
  readonly compiled: typeof compilations.kept;
}

/** Parse threads for `target`. They run this same packed file, and the crawl's thread passes their reports on. */
export function threadSource(target: string, crawl: string, report: (message: ThreadReport) => void): ThreadSource {
  return {
    start() {
      const workerData: ParseOrder = { parse: target, crawl, compiled: compilations.kept };
      // An error with no listener is thrown here. So whatever ends that thread ends this one, and the supervisor sees it.
      return new Worker(new URL('./crawl-thread.cjs', import.meta.url), { workerData, resourceLimits })
        .on('message', (message: ThreadReport | { id: number }) => 'type' in message && report(message))
        .on('exit', (code) => process.exit(code));
    },
    hasUsersCode: Boolean(compilations.kept?.size),
  };
}

export async function runParseThread({ parse, compiled }: ParseOrder, log: WorkerPorts['log']): Promise<void> {
  compilations.kept = compiled;
  serveParsing(parentPort!, (await resolveTarget(parse)).project, log);
}
