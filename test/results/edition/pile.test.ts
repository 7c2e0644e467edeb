import { expect, test } from 'vitest';
import { slotOf, SLOTS } from '../../../lib/results/edition/parts/edition.ts';
import { joinRuns, newPile, pileUp, spill, takeFrom } from '../../../lib/results/edition/parts/pile.ts';
import { seededRandom } from '../../simulation/clock.ts';
import { MemoryStore } from '../../simulation/ports.ts';

test.each([9, 100])('each step through %i runs reads few of them, and gets its lines in order', async (runs) => {
  const [random, store, pile, added] = [seededRandom(runs), new MemoryStore(), newPile(), []];
  for (let run = 0; run < runs; run++) {
    for (let n = 0; n < 20; n++) {
      const line = `${Math.floor(random() * 65536)
        .toString(16)
        .padStart(4, '0')} ${added.length}`;
      pileUp(pile, slotOf(line), line, line.length);
      added.push(line);
    }
    await spill(store, pile, `run${run}`);
  }
  let [reads, names] = [0, 0];
  const get = store.get.bind(store);
  store.get = (...args) => (reads++, get(...args));
  // The survey walks a pile before it is settled, in other steps.
  for (const _ of ['survey', 'settle']) {
    const taken = [];
    for (let from = 0, to; from < SLOTS; from = to) {
      to = Math.min(SLOTS, from + 1 + Math.floor((2 * random() * SLOTS) / runs));
      while (await joinRuns(store, pile, from, to, () => `joined${names++}`));
      const before = reads;
      const valuesOf = await takeFrom(store, pile, from, to);
      for (let slot = from; slot < to; slot++) taken.push(...valuesOf(slot));
      expect(reads - before).toBeLessThanOrEqual(8);
    }
    expect(taken).toEqual(added.toSorted((a, b) => slotOf(a) - slotOf(b)));
  }
  expect(reads).toBeLessThan(50 * runs);
});

test('a run gives back raw lines, and the text beside them, as they were', async () => {
  const [store, pile] = [new MemoryStore(), newPile()];
  const raw = Buffer.from('"a":"é\\t日本\u0085"}').toString('latin1');
  const values = [{ url: 'é\t日本\n' }, { line: raw, source: '\u{1f577}' }, { line: '' }, { line: '}' }];
  for (const value of values) pileUp(pile, 7, value, 1);
  await spill(store, pile, 'run');
  expect((await takeFrom(store, pile, 0, SLOTS))(7)).toEqual(values);
});
