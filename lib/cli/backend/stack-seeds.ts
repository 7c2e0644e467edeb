import { randomUUID } from 'node:crypto';
import { UsageError } from '../../base/errors.ts';
import { sleep } from '../../ports/clock.ts';
import { loadSpider } from '../../project/project.ts';
import type { SeedBody } from '../../stages/seed/seed-body.ts';
import { readSeedAnswer } from '../../state/seed-answers.ts';
import { targetKind } from '../input/target-kind.ts';
import { Failed } from '../output/explain.ts';
import type { StackBackend } from './backend.ts';

const POLL_MS = 500;
/** A cold start and a batching window fit many times over. */
const PATIENCE_MS = 120_000;

/** The name under which a stack knows the spider of this name or file. */
export async function deployedName(spider: string): Promise<string> {
  return targetKind(spider) === 'file' ? (await loadSpider(spider)).name : spider;
}

/** Sends a seed and waits for the stack to take it in. Gives the id of the crawl that it joined or started. */
export async function seedStack(backend: StackBackend, seed: SeedBody): Promise<string> {
  const { ledger, clock } = backend.ports;
  const id = randomUUID();
  await backend.sendSeeds([{ ...seed, id }]);
  for (const deadline = clock.now() + PATIENCE_MS; clock.now() < deadline; await sleep(clock, POLL_MS)) {
    const answer = await readSeedAnswer(ledger, id);
    if (answer?.crawl !== undefined) return answer.crawl;
    if (answer) throw new UsageError(`Stack ${backend.stack} refused the seed. ${answer.problem}`);
  }
  throw new Failed(
    `The seed is on the queue, but stack ${backend.stack} has not taken it in ${PATIENCE_MS / 1000} s. Look at the logs of its control function.`,
  );
}
