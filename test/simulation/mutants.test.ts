import { readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test, vi } from 'vitest';
import { tempFolder } from '../support/folder.ts';

const LIB = fileURLToPath(new URL('../../lib', import.meta.url));
const MAX_SEEDS = 600;

type Mutation = [file: string, from: string, to: string];

/** The first breach that the simulation finds in a copy of the stages with these edits. */
async function firstBreach(...mutations: Mutation[]): Promise<string> {
  vi.resetModules();
  for (const file of new Set(mutations.map(([name]) => name))) {
    const path = join(LIB, file);
    let source = readFileSync(path, 'utf8');
    for (const [, from, to] of mutations.filter(([name]) => name === file)) {
      expect(source, `${file} no longer has the text to mutate`).toContain(from);
      source = source.replace(from, () => to);
    }
    source = source.replace(/from '(\..*)'/g, (_, target) => `from ${JSON.stringify(resolve(dirname(path), target))}`);
    const copy = join(tempFolder({ 'mutant.ts': source }), 'mutant.ts');
    vi.doMock(path, () => import(copy));
    onTestFinished(() => vi.doUnmock(path));
  }
  const { simulate } = await import('./scenario.ts');
  for (let seed = 1; seed <= MAX_SEEDS; seed++) {
    try {
      await simulate(seed);
    } catch (error) {
      return String(error);
    }
  }
  return 'none';
}

test('it catches a bare "seen" set, which does not check whose a claim is', async () => {
  const onlyJustClaimed = 'missing.some(({ id }) => id === job.id)';
  expect(await firstBreach(['stages/schedule.ts', 'owners.has(job.owner)', onlyJustClaimed])).toMatch(
    /Every crawl finishes/,
  );
});

test('it catches a write id shared by a batch', async () => {
  const breach = await firstBreach(
    ['stages/pipeline.ts', 'uniqueToken(run.ports.clock)', '(run.batchId ??= uniqueToken(run.ports.clock))'],
    // Two copies of a message in one batch are also caught before this, so that defence has to go as well.
    ['stages/in-state.ts', 'wanted.has(job.id) || ', ''],
    ['stages/in-state.ts', 'wanted.set(job.id,', "wanted.set(message.type === 'items' ? wanted.size : job.id,"],
    [
      'protocol/rows.ts',
      '): Promise<T[]> {',
      '): Promise<T[]> { rows = [...new Map(rows.map((row) => [row.job.id, row])).values()];',
    ],
  );
  expect(breach).toMatch(/Each request has one row|No row twice/);
});

test('it catches rows that settle before their files are written', async () => {
  const write = 'await writeRows(ports, crawl, batch.flatMap(itemRows));';
  const settle = 'await moveRows(ports.ledger, crawl, UNSETTLED, batch.map(settledRow));';
  expect(await firstBreach(['stages/pipeline.ts', write, settle + write])).toMatch(/Each request has one row|No row/);
});

test('it catches a finish that ignores a seed which raced with it', async () => {
  expect(await firstBreach(['stages/finish.ts', ' || current.epoch !== epoch', ''])).toMatch(/finished early/);
});
