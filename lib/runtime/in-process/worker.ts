import { localFrontier } from '../../frontier/local/index.ts';
import type { Ports, WorkerPorts } from '../../ports/ports.ts';
import { createWorker, type Project, type Worker, type WorkerOptions } from '../../worker/worker.ts';

export const toStderr: WorkerPorts['log'] = (level, message) => void process.stderr.write(`${level}: ${message}\n`);

/** With every stage in one process, an idle moment proves that nothing is in flight: finish and repair need not wait. */
export function localWorker(
  ports: Ports & Pick<WorkerPorts, 'outlets'>,
  project: Project,
  log: WorkerPorts['log'],
  options?: Partial<WorkerOptions>,
): Worker {
  const own = {
    log,
    publish: async () => {},
    secret: async (name: string) => process.env[name],
    remainingMs: () => Infinity,
    // A read has no wait to hide, and a page of every partition at once outlives the young generation.
    listsAtOnce: 1,
  };
  const frontier = localFrontier(() => false);
  return createWorker(
    { ...ports, ...own },
    {
      project,
      frontier,
      privateHosts: 'seeded',
      graceMs: 0,
      stallMs: 0,
      whileSettling: (_, work) => work(),
      ...options,
    },
  );
}
