import { sha1 } from '../base/hash.ts';
import type { Key, Ledger } from '../ports/ledger.ts';
import type { Ports } from '../ports/ports.ts';
import { readEntry } from './entries.ts';

/** What became of a seed that carried its sender's own id. */
export interface SeedAnswer {
  /** The crawl that it started or joined. */
  readonly crawl?: string;
  /** Why it, or the first of its bad URLs, was refused. */
  readonly problem?: string;
}

const ANSWER_LIFE_MS = 86_400_000;

function answerKey(id: string): Key {
  return { partition: `answer/${sha1(id)}`, sort: 'answer' };
}

export async function writeSeedAnswer({ ledger, clock }: Ports, id: string, value: SeedAnswer): Promise<void> {
  await ledger.put([{ ...answerKey(id), tag: 'answer', value, expiresAt: clock.now() + ANSWER_LIFE_MS }]);
}

/** Undefined until the control stage has handled the seed. */
export async function readSeedAnswer(ledger: Ledger, id: string): Promise<SeedAnswer | undefined> {
  return (await readEntry<SeedAnswer>(ledger, answerKey(id)))?.value;
}
