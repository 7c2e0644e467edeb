import { expect, test } from 'vitest';
import type { WorkerPorts } from '../../lib/ports/ports.ts';
import { Days } from '../results/edition/days.ts';
import { shopOnStack } from '../results/edition/virtual.ts';
import { TABLES } from '../results/edition/shop.ts';
import { seededRandom } from './clock.ts';
import { type CloudOptions, MINUTE } from './cloud.ts';
import { watchEditions } from './editions.ts';
import type { Faults } from './faults.ts';
import { WORST } from './scenario.ts';

const FIRST = Number(process.env.SIMULATION_FIRST ?? 1);
const SEEDS = Math.ceil(Number(process.env.SIMULATION_SEEDS ?? 200) / 10);

/** Five days of the model's shop, good and bad, on a stack that has faults. */
async function simulate(seed: number, sabotage?: CloudOptions['sabotage'], only?: Faults) {
  const random = seededRandom(seed + 0.5);
  const faults = Object.entries(WORST).map(([fault, worst]) => [fault, fault === 'lose' ? 0 : worst * random()]);
  const options = { sabotage, faults: only ?? Object.fromEntries(faults), sweepMs: 3 * MINUTE, worker: {} };
  const { cloud, play } = shopOnStack(seed, options);
  const editions = watchEditions(cloud, TABLES);
  await play(5);
  await editions.check();
}

test(`editions keep to the model for ${SEEDS} seeds of faults`, { timeout: 60_000 + SEEDS * 5000 }, async () => {
  const broken: string[] = [];
  for (let seed = FIRST; seed < FIRST + SEEDS && broken.length < 10; seed++)
    await simulate(seed).catch((error) => broken.push(`SIMULATION_FIRST=${seed} SIMULATION_SEEDS=1: ${error}`));
  if (broken.length > 0) expect.fail(broken.join('\n'));
});

type Ledger = WorkerPorts['ledger'];

/** A worker that reads of a held crawl sees no problem. */
const excusing = (ledger: Ledger): Partial<Ledger> => ({
  get: async (keys, options) =>
    (await ledger.get<any>(keys, options)).map((entry) =>
      entry?.value.changes === null
        ? { ...entry, value: { ...entry.value, finish: { ...entry.value.finish, problems: [] } } }
        : entry,
    ),
});

/** Of two crawls that race to be published, both win. */
const unconditional = (ledger: Ledger): Partial<Ledger> => ({
  async transact(writes) {
    const isEdition = writes[0]!.partition === 'editions';
    return ledger.transact(isEdition ? writes.map((one) => ({ ...one, if: undefined })) : writes);
  },
});

test.each([
  ['a held crawl is remembered', excusing, /Only a published crawl is remembered/, 'remember'],
  ['an edition is published with no condition', unconditional, /_current|changes/, 'genres'],
] as const)('they do not if %s', async (_, change, expected, feature) => {
  const sabotage = (ports: WorkerPorts) => ({ ...ports, ledger: { ...ports.ledger, ...change(ports.ledger) } });
  let breach = 'none';
  for (let seed = 1; seed <= 400 && !expected.test(breach); seed++)
    if (new Days(seed).features[feature]) await simulate(seed, sabotage, {}).catch((error) => (breach = String(error)));
  expect(breach).toMatch(expected);
});
