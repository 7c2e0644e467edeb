import { toError } from '../../base/errors.ts';
import { type Crawl, SMOKE_SPIDER } from '../../model/crawl.ts';
import { sleep } from '../../ports/clock.ts';
import { compactTable, removeCopied } from '../../results/compaction/compact.ts';
import { dayOf, listFiles } from '../../results/files/names.ts';
import { smokeTable } from '../../results/tables/smoke.ts';
import { openAthena, queryAthena } from '../../runtime/aws/athena.ts';
import { type Finding, viewRemedy } from '../../runtime/aws/inspect/doctor.ts';
import { newCrawlId } from '../../stages/seed/seeding.ts';
import { readCounters } from '../../state/counters.ts';
import { readCrawl, stopCrawl } from '../../state/crawls.ts';
import type { StackBackend } from './backend.ts';
import { seedStack } from './stack-seeds.ts';

const POLL_MS = 250;
/** Time for a cold start, and for a finish that is left to the scheduled sweep. */
const PATIENCE_MS = 180_000;

/** What a step is called, what its success shows, and its work. A step of a function is named after it. */
type Step = [name: string, shows: string, work: () => Promise<unknown>];

/** Takes a few built-in pages through each stage and back out of Athena, up to the first step that fails. */
export async function* smoke(backend: StackBackend): AsyncGenerator<Finding> {
  const { ports, config, parts } = backend;
  const { ledger, store, clock } = ports;
  const [id, table, renders] = [newCrawlId(clock, 'smoke'), smokeTable(), 'render' in parts.stages];
  let crawl: Crawl | undefined;

  /** Waits for a counter, or with none for the finish. A stage adds its counts last, so the finish may overtake them. */
  async function until(counter?: string): Promise<void> {
    for (const deadline = clock.now() + PATIENCE_MS; clock.now() < deadline; await sleep(clock, POLL_MS)) {
      crawl = await readCrawl(ledger, id);
      if (counter && (await readCounters(ledger, id))[`smoke/${counter}`]) return;
      if (!crawl?.notified) continue;
      const { problems, stats } = crawl.finish!;
      if (problems.length === 0 && stats.items === 3) return;
      throw new Error(`The crawl ended with ${stats.items ?? 0} of its 3 items. ${problems.join(' ')}`.trim());
    }
    throw new Error(`Nothing came of it in ${PATIENCE_MS / 1000} s.`);
  }
  const passed = (stage: string, shows: string, counter = stage): Step => [stage, shows, () => until(counter)];
  async function readBack(): Promise<void> {
    const sql = `SELECT title, cardinality(links) FROM ${table.name}
      WHERE crawl_day = '${dayOf(crawl!.startedAt)}' AND crawl_id = '${id}' AND price = 1.5
      AND since = TIMESTAMP '2001-09-09 01:46:40.001' AND all_match(links, link -> link."order" < 2 AND link.href LIKE '/%')`;
    const rows: string[] = [];
    for await (const page of (await queryAthena(openAthena(), config, sql)).pages)
      rows.push(...page.map((row) => JSON.stringify(row)));
    const [found, wanted] = [rows.sort().join(), `["Café",2],["Plain",0],["${renders ? 'Rendered' : 'Scripted'}",0]`];
    if (found !== wanted) throw new Error(`Athena gave ${found || 'no row'} in place of ${wanted}.`);
  }
  async function readAsParquet(): Promise<void> {
    await compactTable(ports, crawl!, table, () => false);
    await removeCopied(store, crawl!, table.name, () => false);
    await readBack();
  }

  const steps: Step[] = [
    ['control', `Crawl ${id} was started`, () => seedStack(backend, { spider: SMOKE_SPIDER, crawl: id })],
    passed('parse', 'Its seed became a request', 'start'),
    passed('fetch', 'The first page was fetched'),
    passed('parse', 'It was parsed'),
    passed('pipeline', 'Its item was stored'),
    ...(renders ? [passed('render', 'A page went through the browser')] : []),
    ['finish', 'The crawl finished', until],
    ['JSON', 'Athena read the rows back', readBack],
    ['Parquet', 'Athena read them again from Parquet', readAsParquet],
  ];
  try {
    for (const [name, shows, work] of steps) {
      const [check, startedAt] = [`Smoke, ${name}`, clock.now()];
      const error = await work().then(() => undefined, toError);
      const seconds = Math.round((clock.now() - startedAt) / 100) / 10;
      if (!error) {
        yield { check, found: `${shows} in ${seconds} s.`, seconds };
        continue;
      }
      const { logGroup } = parts.stages[name] ?? parts.stages.control!;
      const mend =
        name === 'JSON' || name === 'Parquet'
          ? viewRemedy(table.name, error)
          : `Look for errors in the log group ${logGroup}, and run: dragline failures ${id} --stack ${backend.stack}`;
      return yield { check, found: `It failed after ${seconds} s. ${error.message}`, mend, seconds };
    }
  } finally {
    // A failure here would hide the step's own, and what is left shows in none of the user's tables.
    const tidy = async ({ startedAt }: Crawl) =>
      store.delete((await listFiles(store, table.name, { id, startedAt })).map(({ key }) => key));
    await stopCrawl(ports, id, 'stopped')
      .then(tidy)
      .catch(() => {});
  }
}
