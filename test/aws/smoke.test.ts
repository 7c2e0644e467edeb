import { expect, test } from 'vitest';
import { smoke } from '../../lib/cli/backend/smoke.ts';
import { listKeys } from '../../lib/results/files/reading.ts';
import { readCrawl } from '../../lib/state/crawls.ts';
import { dragline } from '../support/cli.ts';
import { tempFolder } from '../support/folder.ts';
import { athenaOver } from './support/athena.ts';
import { ACCOUNT } from './support/moto.ts';
import { granted } from './support/roles.ts';
import { runFunctions, sharedStack } from './support/shared-stack.ts';

test('doctor --smoke takes pages through each stage and Athena, and leaves no trace for the user', async () => {
  const stack = await sharedStack();
  const lambda = await runFunctions(stack);
  const env = { AWS_ENDPOINT_URL_ATHENA: (await athenaOver(stack, ['dragline_smoke'])).endpoint };
  const run = (...args: string[]) => dragline(tempFolder(), [...args, '--stack', stack.name], { env });
  const { code, stdout } = await run('doctor', '--smoke');
  expect(code, stdout).toBe(0);
  expect(Array.from(stdout.matchAll(/^ok +Smoke, (\w+): .* in [\d.]+ s\.$/gm), ([, step]) => step).join(' ')).toBe(
    'control parse fetch parse pipeline finish JSON Parquet',
  );

  const id = /smoke-[\w-]+/.exec(stdout)![0];
  expect((await readCrawl(stack.ports.ledger, id))!.finish!.stats).toMatchObject({ done: 3, items: 3 });
  const files = await listKeys(stack.ports.store, '');
  expect(files.filter((key) => key.includes('smoke') && !key.startsWith(`work/${id}/`))).toEqual([]);
  expect(JSON.stringify(lambda.tap.events)).not.toContain(id);
  expect((await run('crawls', '--json')).stdout).not.toContain('smoke');
});

test('its output under a role with too few rights names neither the account nor the caller', async () => {
  const stack = await sharedStack();
  const keys = await granted(stack, 'Reader');
  const env = { ...keys, AWS_ENDPOINT_URL_ATHENA: (await athenaOver(stack, [])).endpoint };
  const doctor = (...args: string[]) => dragline(tempFolder(), ['doctor', ...args, '--stack', stack.name], { env });
  expect((await doctor()).stdout).toContain(ACCOUNT);
  for (const { code, stdout, stderr } of [await doctor('--smoke'), await doctor('--smoke', '--json')]) {
    expect([code, stdout]).toEqual([1, expect.stringContaining('Smoke, control')]);
    for (const text of [ACCOUNT, '/bound', ...Object.values(keys)]) expect(stdout + stderr).not.toContain(text);
  }
});

test('it names the stage that does not work, and stops its crawl, which raises no alert', async () => {
  const stack = await sharedStack();
  const broken = await runFunctions(stack, { workers: { responses: 0 } });
  // Time runs out at once, but only when the parse stage's turn has come.
  const findings: any[] = [];
  let skippedMs = 0;
  const clock = { ...stack.ports.clock, now: () => Date.now() + (skippedMs += findings.length < 1 ? 0 : 100_000) };
  for await (const finding of smoke({ ...stack, stack: stack.name, ports: { ...stack.ports, clock } }))
    findings.push(finding);
  expect(findings.slice(1)).toMatchObject([
    { check: 'Smoke, parse', mend: expect.stringContaining(stack.parts.stages.parse!.logGroup) },
  ]);
  await broken.stop();

  const lambda = await runFunctions(stack);
  const id = /smoke-[\w-]+/.exec(findings[0].found)![0];
  expect((await lambda.finished(id)).finish!.reason).toBe('stopped');
  expect(JSON.stringify(lambda.tap.events)).not.toContain(id);
  expect(await stack.ports.ledger.list('failing/dragline:smoke', { limit: 1 })).toEqual([]);
});
