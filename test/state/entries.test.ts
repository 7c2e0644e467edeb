import { expect, test } from 'vitest';
import { readEntry, updateEntry } from '../../lib/state/entries.ts';
import { MemoryLedger } from '../simulation/ports.ts';

test('an update is not shut out by others that change the entry while it waits', async () => {
  const key = { partition: 'busy', sort: 'entry' };
  let rivals = 0;
  const rival = () => void ledger.put([{ ...key, tag: `rival ${++rivals}`, value: rivals }]);
  const clock = {
    now: () => 0,
    random: () => 0.5,
    after(_delayMs: number, act: () => void) {
      rival();
      act();
      return () => {};
    },
  };
  const ledger = new MemoryLedger(clock);
  await updateEntry<number>({ ledger, clock }, key, (value = 0) => {
    if (rivals < 2) rival();
    return value + 100;
  });
  expect((await readEntry(ledger, key))?.value).toBe(103);
});
