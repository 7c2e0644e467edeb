import { expect, test } from 'vitest';
import { addCounters, readCounters, spiderCounters, Tally } from '../../lib/state/counters.ts';
import { VirtualClock } from '../simulation/clock.ts';
import { MemoryLedger } from '../simulation/ports.ts';

test("however many names the workers count, a crawl's stats fit in an event and keep their sum", async () => {
  const ledger = new MemoryLedger(new VirtualClock());
  await addCounters(ledger, 'c', 'parse', { errors: 1 });
  for (const stage of ['fetch', 'parse', 'pipeline']) {
    for (let worker = 0; worker < 10; worker++) {
      const tally = new Tally();
      tally.inc('common');
      for (let page = 0; page < 299; page++) tally.inc(`${stage} ${worker} ${page}`.padEnd(100, '.'));
      await addCounters(ledger, 'c', spiderCounters(stage), tally.take());
    }
  }
  const stats = await readCounters(ledger, 'c');
  expect(stats).toMatchObject({ errors: 1, common: 30, other: 29 * 299 });
  expect(JSON.stringify(stats).length).toBeLessThan(64_000);
});
