import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { localWorker } from '../../lib/runtime/in-process/worker.ts';
import { openLocalPorts } from '../../lib/runtime/local/ports.ts';
import { sweepCrawl } from '../../lib/stages/sweep/index.ts';
import { readCrawl } from '../../lib/state/crawls.ts';
import { applied, Days, inOrder } from '../results/edition/days.ts';
import { TABLES } from '../results/edition/shop.ts';
import { queryFolder } from '../results/tables/support.ts';
import { crawl, tempPorts } from '../support/crawl.ts';

const SEEDS = Array.from({ length: Number(process.env.DAYS_SEEDS ?? 6) }, (_, n) => n + 1);

test.each(SEEDS)('a folder keeps to the model for ten days of shop %i, and SQL shows the same', async (seed) => {
  const [days, ports] = [new Days(seed), tempPorts()];
  const running = new Map<string, Promise<unknown>>();
  await days.play({
    ports,
    // Local crawls take turns at a host, so one that is kept waiting there cannot be overtaken.
    without: ['overtaken'],
    start(body) {
      // Each has its own hold on the folder, as a command would.
      const own = openLocalPorts(ports.folder);
      running.set(
        body.crawl!,
        crawl(days.spider, body, own).finally(() => own.disk.close()),
      );
    },
    async until(holds) {
      while (!holds()) await sleep(5);
    },
    async finish(id) {
      await running.get(id);
      // One that has been accepted is published by its next sweep.
      const worker = localWorker(ports, { spiders: [] }, () => {});
      while (!(await readCrawl(ports.ledger, id))!.notified) await sweepCrawl(worker, id);
      ports.disk.commit();
    },
    wait: (ms) => sleep(ms / 40),
    night: () => sleep(2),
  });
  for (const table of TABLES) {
    const rows = inOrder(days.model.rows()[table]);
    expect(inOrder((await queryFolder(ports, `SELECT * FROM ${table}_current`)) as never)).toEqual(rows);
    expect(applied(await queryFolder(ports, `SELECT * FROM ${table}_changes`), days.published)).toEqual(rows);
  }
});
