import { fork } from 'node:child_process';
import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { mapLimited } from '../../base/concurrency.ts';
import { counted, formatCount } from '../../base/counted.ts';
import { toError, UsageError } from '../../base/errors.ts';
import { maskLogins } from '../../model/web/url.ts';
import { type Backend, openStackBackend, snapshot, type StackBackend, withLocal } from '../backend/backend.ts';
import { writeOutputs } from '../backend/outputs.ts';
import { checkOutputs } from '../backend/results.ts';
import type { OutputValues } from '../input/options.ts';
import { explain, Failed } from '../output/explain.ts';
import { logToTerminal } from '../output/log.ts';
import { countsLine } from '../output/progress.ts';
import { ending, hasEnded, type Snapshot } from '../output/summary.ts';
import { formatTable } from '../output/table.ts';
import { note, relay } from '../output/terminal.ts';
import { commandLine } from '../output/wording.ts';
import { withInterrupts } from './interrupts.ts';
import type { CrawlOrder, ThreadReport } from './thread-messages.ts';

/** One of the spiders, and what has become of it. */
interface Entrant {
  readonly name: string;
  readonly target: string;
  latest?: Snapshot;
  /** Why it could not be loaded, run or exported. */
  error?: string;
}

export interface ManyOptions extends Pick<CrawlOrder, 'args' | 'settings'> {
  readonly stack: string | undefined;
  /** How many run at once. */
  readonly jobs: number;
  readonly outputs: OutputValues;
}

const STACK_POLL_MS = 2000;
/** As in Scrapy's `FEEDS`. */
const NAME_IN_PATH = '%(name)s';

async function projectEntrants(stack: string | undefined): Promise<Entrant[]> {
  const [{ isNamed, loadFolder }, { SPIDERS_FOLDER }] = await Promise.all([
    import('../../project/project.ts'),
    import('../input/target.ts'),
  ]);
  const { spiders, faults } = await loadFolder(SPIDERS_FOLDER);
  if (spiders.length + faults.length === 0) throw new UsageError(`There are no spiders in ${SPIDERS_FOLDER}/ here.`);
  return [
    // Its file spares the search for a spider that is named otherwise.
    ...spiders.map(({ file, spider: { name } }) => ({ name, target: stack || isNamed(file, name) ? name : file })),
    ...faults.map(({ file, message }) => ({ name: file, target: file, error: message })),
  ];
}

function runHere(entrant: Entrant, order: CrawlOrder, signal: AbortSignal): Promise<void> {
  const child = fork(new URL('./crawl-process.cjs', import.meta.url), { serialization: 'advanced' });
  const interrupt = (): void => void child.send('interrupt', () => {});
  signal.addEventListener('abort', interrupt);
  return new Promise<void>((resolve, reject) => {
    let failure: string | undefined;
    child.on('message', (report: ThreadReport) => {
      if (report.type === 'log') logToTerminal(report.level, `${entrant.name}: ${report.text}`);
      if (report.type === 'print') relay(process[report.stream], report.bytes);
      if (report.type === 'failed') failure = report.message;
      if ('crawl' in report) entrant.latest = report;
    });
    child.on('error', reject).on('close', (code, killedBy) => {
      if (code !== 0 && !signal.aborted) failure ??= `Its process ended with ${killedBy ?? `code ${code}`}.`;
      if (failure === undefined) resolve();
      else reject(new Failed(failure));
    });
    child.send(order, () => {});
  }).finally(() => signal.removeEventListener('abort', interrupt));
}

async function runOnStack(
  backend: StackBackend,
  entrant: Entrant,
  order: CrawlOrder,
  signal: AbortSignal,
): Promise<void> {
  const id = await (await import('./run-on-stack.ts')).startOnStack(backend, order);
  while (!hasEnded((entrant.latest = await snapshot(backend.ports.ledger, id)).crawl) && !signal.aborted)
    await sleep(STACK_POLL_MS, undefined, { signal }).catch(() => {});
}

function outputsOf(name: string, outputs: OutputValues): OutputValues {
  const named = (paths: readonly string[]): string[] => paths.map((path) => path.replaceAll(NAME_IN_PATH, name));
  return { output: named(outputs.output), 'overwrite-output': named(outputs['overwrite-output']) };
}

/** One after another, as they may share a file. Only the first to write a file replaces it. */
async function exportAll(backend: Backend, entrants: readonly Entrant[], given: OutputValues): Promise<void> {
  const written = new Set<string>();
  for (const entrant of entrants) {
    if (!entrant.latest?.crawl.finish) continue;
    const { crawl } = entrant.latest;
    const { output, 'overwrite-output': replaced } = outputsOf(crawl.spider, given);
    const values = {
      output: [...output, ...replaced.filter((path) => written.has(path))],
      'overwrite-output': replaced.filter((path) => !written.has(path)),
    };
    try {
      await writeOutputs(backend, crawl, await checkOutputs(values, { stack: backend.stack, crawl: crawl.id }));
      for (const path of replaced) written.add(path);
    } catch (error) {
      entrant.error = explain(toError(error));
    }
  }
}

function problemsOf({ error, latest }: Entrant): readonly string[] {
  return [...(error === undefined ? [] : [error]), ...(latest?.crawl.finish?.problems ?? [])];
}

function statusOf(entrant: Entrant): string {
  if (entrant.error !== undefined) return 'failed';
  if (!entrant.latest) return 'not started';
  return hasEnded(entrant.latest.crawl) ? ending(entrant.latest.crawl.finish!) : 'unfinished';
}

/** Gives the number that failed. */
function summarizeAll(stack: string | undefined, entrants: readonly Entrant[]): number {
  const rows = entrants.map((entrant) => {
    const { done = 0, failed = 0, items = 0 } = entrant.latest?.stats ?? {};
    return [entrant.name, statusOf(entrant), done, failed, items, entrant.latest?.crawl.id ?? ''];
  });
  note(`\n${formatTable([['SPIDER', 'STATUS', 'DONE', 'FAILED', 'ITEMS', 'CRAWL'], ...rows])}`);
  const failed = entrants.filter((entrant) => problemsOf(entrant).length > 0);
  for (const entrant of failed) note(`${entrant.name}: ${problemsOf(entrant).join(' ')}`, 'red');
  const succeeded = entrants.filter(
    (entrant) => entrant.latest && hasEnded(entrant.latest.crawl) && !failed.includes(entrant),
  );
  const style = failed.length > 0 ? 'red' : succeeded.length < entrants.length ? 'yellow' : 'green';
  note(`${formatCount(succeeded.length)} of ${counted(entrants.length, 'spider')} succeeded.`, style);
  if (entrants.some(({ latest }) => latest && !hasEnded(latest.crawl)))
    note(`Continue an unfinished crawl with: ${commandLine({ stack }, 'crawl --crawl ID')}`, 'yellow');
  return failed.length;
}

/** Runs these spiders, or with none all of the project's, each failing alone. Gives the exit code. */
export async function runMany(targets: readonly string[], options: ManyOptions): Promise<number> {
  const { stack, jobs, args, settings, outputs } = options;
  (await import('../input/target.ts')).seedInput(args, settings);
  const entrants: Entrant[] =
    targets.length > 0
      ? Array.from(new Set(targets), (target) => ({ name: maskLogins(target), target }))
      : await projectEntrants(stack);
  const checked = await checkOutputs(outputsOf('spider', outputs), { stack });
  const backend = stack === undefined ? undefined : await openStackBackend(stack);
  return withInterrupts(async ({ signal, exitCode }) => {
    // Each running crawl listens, and Node would warn of a leak past ten.
    setMaxListeners(0, signal);
    await mapLimited(entrants, jobs, async (entrant) => {
      if (signal.aborted || entrant.error !== undefined) return;
      const order = { target: entrant.target, args, settings };
      const run = backend ? runOnStack(backend, entrant, order, signal) : runHere(entrant, order, signal);
      await run.catch((error: unknown) => (entrant.error = explain(toError(error))));
      note(`${entrant.name} ${statusOf(entrant)}${entrant.latest ? `: ${countsLine(entrant.latest)}` : ''}.`);
    });
    if (checked.length > 0 && entrants.some(({ latest }) => latest))
      await (backend
        ? exportAll(backend, entrants, outputs)
        : withLocal((local) => exportAll(local, entrants, outputs)));
    const failed = summarizeAll(stack, entrants);
    return signal.aborted ? exitCode() : Math.min(failed, 1);
  });
}
