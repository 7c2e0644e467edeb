import { expect, test } from 'vitest';
import { systemClock } from '../../lib/ports/clock.ts';
import { scan } from '../../lib/state/scan.ts';
import { MemoryLedger } from '../simulation/ports.ts';

test('a scan that runs out of time goes on where it was, unless its token has changed', async () => {
  const ledger = new MemoryLedger(systemClock);
  const partitions = ['a', 'b'];
  for (const partition of partitions)
    await ledger.put(Array.from({ length: 2500 }, (_, n) => ({ partition, sort: String(n), tag: 'open', value: n })));
  const ports: any = { ledger, remainingMs: () => 0 };
  let visited = 0;
  const part = (token: number) =>
    scan(ports, 'crawl', {
      name: 'count',
      token,
      partitions,
      totals: { n: 0 },
      visit(page, totals) {
        totals.n += page.length;
        visited += page.length;
      },
    });
  expect(await part(1)).toBeUndefined();
  const results = [await part(2), await part(2), await part(2), await part(2)];
  expect(results).toEqual([undefined, undefined, undefined, { n: 5000 }]);
  expect(visited).toBe(7000);
});
