import { expect, test } from 'vitest';
import { BREAKAGES } from './shop.ts';
import { shopOnStack } from './virtual.ts';

const FIRST = Number(process.env.DAYS_FIRST ?? 1);
const SEEDS = Number(process.env.DAYS_SEEDS ?? 40);
const ORDINARY = ['plain', 'quiet', 'troubled', 'cut', 'retry', 'overtaken', 'both genres', 'shrunk'];

test(`a stack keeps to the model for ten days of ${SEEDS} shops`, { timeout: 60_000 + SEEDS * 2000 }, async () => {
  const met = new Set<string>();
  const broken: string[] = [];
  for (let seed = FIRST; seed < FIRST + SEEDS && broken.length < 10; seed++) {
    try {
      const { days, play } = shopOnStack(seed);
      await play();
      for (const kind of days.story) met.add(kind);
    } catch (error) {
      broken.push(`DAYS_FIRST=${seed} DAYS_SEEDS=1: ${String(error)}`);
    }
  }
  if (broken.length > 0) expect.fail(broken.join('\n'));
  if (SEEDS >= 40) expect(met).toEqual(new Set([...ORDINARY, ...BREAKAGES]));
});
