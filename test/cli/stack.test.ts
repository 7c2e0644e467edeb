import { randomUUID } from 'node:crypto';
import { expect, test, vi } from 'vitest';
import { openStackBackend } from '../../lib/cli/backend/backend.ts';
import { followCrawl } from '../../lib/cli/crawl/follow.ts';
import { openStack } from '../../lib/runtime/aws/stack.ts';
import { localWorker } from '../../lib/runtime/in-process/worker.ts';
import { crawlLocally } from '../../lib/runtime/local/crawl.ts';
import { takeSeed } from '../../lib/stages/seed/index.ts';
import type { SeedBody } from '../../lib/stages/seed/seed-body.ts';
import { sweepCrawl } from '../../lib/stages/sweep/index.ts';
import { addCounters } from '../../lib/state/counters.ts';
import { listActive, listCrawls, updateCrawl } from '../../lib/state/crawls.ts';
import { tempPorts } from '../support/crawl.ts';
import { page, serve } from '../support/site.ts';
import { captured, enterFolder, run } from './run.ts';

vi.mock('../../lib/runtime/aws/stack.ts', () => ({ openStack: vi.fn() }));

/** The real control stage behind the seeds queue. With `works`, each crawl then runs to its finish. */
function fakeStack({ works = false } = {}) {
  const [ports, project, log] = [tempPorts(), { spiders: [] }, () => {}];
  const sent: SeedBody[] = [];
  async function sendSeeds(bodies: readonly SeedBody[]) {
    sent.push(...bodies);
    const worker = localWorker(ports, project, log);
    for (const body of bodies) await takeSeed(worker, { id: randomUUID(), body: JSON.stringify(body) });
    for (const { id } of works ? await listActive(ports.ledger) : [])
      await crawlLocally(ports, { project, log, seed: { crawl: id } });
  }
  vi.mocked(openStack).mockResolvedValue({ ports, sendSeeds, config: {} as never });
  return { ports, sent };
}

test('a crawl on a stack is followed until it is announced, as closed() may yet fail it', async () => {
  const { origin } = await serve({ '/': page('Home') });
  const { ports } = fakeStack({ works: true });
  enterFolder();
  await run('crawl', `${origin}/`, '--stack', 'Prod', '--crawl', 'c');
  await updateCrawl(ports, 'c', () => ({ changes: undefined, notified: undefined }));
  const changes = { added: 0, changed: 0, removed: 7, complete: true, tables: {} };
  const steps = [{ changes: { ...changes, removed: 1 } }, { changes, notified: true }];
  const show = () => updateCrawl(ports, 'c', () => steps.shift()).then(() => {});
  const { stderr } = await captured(async () => followCrawl(await openStackBackend('Prod'), 'c', { show }));
  expect(stderr).toContain('7 removed');
});

test('crawl --stack seeds and follows, and the same command again only reports', async () => {
  const { origin } = await serve({ '/': page('Home', '/gone') });
  const { sent } = fakeStack({ works: true });
  enterFolder();
  const args = ['crawl', `${origin}/`, '--stack', 'Prod', '--crawl', 'c'];
  const { code, stderr } = await run(...args);
  expect(code).toBe(0);
  expect(stderr).toMatch(
    /^Starting crawl c on stack Prod\.\n[^]*1 done, 1 failed, 1 item[^]*dragline failures c --stack Prod/,
  );
  expect((await run(...args)).stderr).toContain('has already finished');
  expect((await run(...args, '-s', 'DEPTH_LIMIT=1')).code).toBe(2);
  expect(sent).toHaveLength(1);

  await run('retry', '--stack', 'Prod');
  expect(sent[1]).toMatchObject({ retry: 'c', crawl: expect.stringMatching(/^site-/) });
});

test('publish --stack waits for the sweep, and export --current reads the stack', async () => {
  const links = Array.from({ length: 12 }, (_, n) => `/${n}`);
  const { origin } = await serve((path) => page(path, ...links));
  const { ports } = fakeStack({ works: true });
  enterFolder();
  const onStack = (...args: string[]) => run(...args, '--stack', 'Prod');
  const currentCount = async () => (await onStack('export', '--current')).stdout.trim().split('\n').length;
  await onStack('crawl', `${origin}/`);
  links.length = 1;
  expect(await onStack('crawl', `${origin}/`, '--crawl', 'c')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('dragline publish c --stack Prod'),
  });
  expect(await currentCount()).toBe(13);
  ports.queues.sweepSoon = async (id) =>
    void setImmediate(
      () =>
        void sweepCrawl(
          localWorker(ports, { spiders: [] }, () => {}),
          id,
        ),
    );
  expect(await onStack('publish', 'c')).toMatchObject({ code: 0, stderr: expect.stringContaining('11 removed') });
  expect(await currentCount()).toBe(2);
});

test("a stack's refusal of a seed is passed on", async () => {
  fakeStack();
  expect(await run('crawl', 'boks', '--stack', 'Prod')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Stack Prod refused the seed. Unknown spider boks.'),
  });
});

test('a long list goes in several messages, all to one crawl', async () => {
  const urls = Array.from({ length: 3000 }, (_, n) => `https://books.example/${'é'.repeat(100)}/${n}`);
  const { ports, sent } = fakeStack();
  enterFolder({ 'urls.txt': urls.join('\n') });
  const { stdout } = await run('seed', 'urls.txt', '--stack', 'Prod', '-s', 'DEPTH_LIMIT=1');
  expect(sent.flatMap((body) => body.urls)).toEqual(urls);
  expect(Math.max(...sent.map((body) => Buffer.byteLength(JSON.stringify(body))))).toBeLessThan(300_000);
  expect(await listCrawls(ports.ledger)).toMatchObject([
    { id: stdout.trim(), epoch: sent.length, settings: { depthLimit: 1 } },
  ]);
});

test('status shows what a crawl has used, and its cost', async () => {
  const { ports } = fakeStack();
  await run('seed', 'https://books.example/', '--stack', 'Prod', '--crawl', 'c');
  await addCounters(ports.ledger, 'c', 'usage', { 'usage/sqs_requests': 5e6 });
  expect((await run('status', '--stack', 'Prod')).stdout).toMatch(
    /running[^]*SQS +5,000,000 +requests[^]*Estimated cost: \$2\.00/,
  );
  expect(JSON.parse((await run('status', '--stack', 'Prod', '--json')).stdout).cost.dollars).toBeCloseTo(2);
});
