import { expect, test } from 'vitest';
import { simulate, WORST } from './scenario.ts';

const FIRST = Number(process.env.SIMULATION_FIRST ?? 1);
const SEEDS = Number(process.env.SIMULATION_SEEDS ?? 200);

test(`the promises hold for ${SEEDS} seeds of faults`, { timeout: 60_000 + SEEDS * 1000 }, async () => {
  const met = new Set<string>();
  const broken: string[] = [];
  for (let seed = FIRST; seed < FIRST + SEEDS && broken.length < 10; seed++) {
    try {
      for (const fault of Object.keys((await simulate(seed)).faultsMet)) met.add(fault);
    } catch (error) {
      broken.push(`SIMULATION_FIRST=${seed} SIMULATION_SEEDS=1: ${String(error)}`);
    }
  }
  if (broken.length > 0) expect.fail(broken.join('\n'));
  if (SEEDS >= 100) expect(met).toEqual(new Set(Object.keys(WORST)));
});

test.each([273, 702])('logins whose first page answered 429 or 500 are not taken for wrong ones (seed %i)', (seed) =>
  expect(simulate(seed)).resolves.toMatchObject({ bugs: [] }),
);

test('a page that one batch downloads twice at once has its record (seed 5591)', () =>
  expect(simulate(5591)).resolves.toMatchObject({ bugs: [] }));

test('a seed replays exactly', async () => {
  const trace = async () => {
    const { calls, faultsMet, events, clock } = await simulate(7);
    return { calls, faultsMet, events, end: clock.now() };
  };
  expect(await trace()).toEqual(await trace());
});

test('a page is not taken to log out when another worker has used up a short session (seed 2185)', () =>
  expect(simulate(2185)).resolves.toMatchObject({ bugs: [] }));
