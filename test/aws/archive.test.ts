import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ListMultipartUploadsCommand, S3Client } from '@aws-sdk/client-s3';
import { expect, test } from 'vitest';
import { sha1 } from '../../lib/base/hash.ts';
import { hasSize } from '../../lib/ports/store.ts';
import { readEntry } from '../../lib/state/entries.ts';
import { largeFile, pdf } from '../download/files/samples.ts';
import { answer } from '../download/http/client.ts';
import { dragline } from '../support/cli.ts';
import { tempFolder } from '../support/folder.ts';
import { page, serve } from '../support/site.ts';
import { visibleRows } from '../support/stored.ts';
import { athenaOver } from './support/athena.ts';
import type { LambdaOptions } from './support/lambda.ts';
import { runFunctions, sharedStack } from './support/shared-stack.ts';

/** Set it to 600 to see that the fetch bundle's memory does not grow with the file. */
const FILE_MB = Number(process.env.FILE_MB ?? 20);

test('a crawl is archived, reparsed, exported and replayed on a stack', async () => {
  const long = `${page('Long')}<!--${randomBytes(500_000).toString('base64')}-->`;
  const { origin, hits } = await serve({
    '/': page('Home', '/moved', '/long', '/a.pdf'),
    '/moved': answer(301, { location: '/a' }),
    '/a': page('A'),
    '/long': long,
    '/a.pdf': answer(200, {}, pdf()),
  });
  const stack = await sharedStack();
  const lambda = await runFunctions(stack);
  const folder = tempFolder();
  const env = { AWS_ENDPOINT_URL_ATHENA: (await athenaOver(stack)).endpoint };
  const run = async (...args: string[]) => {
    const { code, stdout, stderr } = await dragline(folder, [...args, '--stack', stack.name], { env });
    expect([code, lambda.tap.denied], stderr).toEqual([0, []]);
    return { lines: stdout.trim().split('\n').sort(), stdout, stderr };
  };

  const live = await run(
    'crawl',
    `${origin}/`,
    '--download',
    'pdf',
    '-s',
    'ARCHIVE=true',
    '--crawl',
    'kept',
    '-o',
    '-',
  );
  expect(live.lines).toHaveLength(3);
  hits.length = 0;
  const again = await run('reparse', 'kept', '-o', '-');
  expect([again.lines, again.stderr]).toEqual([live.lines, expect.stringContaining('pages: the same 3 rows.')]);
  expect((await run('fetch', `${origin}/long`, '--archive', 'kept')).stdout).toBe(long);

  await run('export', 'kept', '-o', 'kept.warc.gz', '--files', 'out');
  const sql = `SELECT f.path FROM files f JOIN requests r USING (crawl_id, request_id)
    WHERE crawl_id = 'kept' AND r.warc_record_length > 0`;
  const [{ path }] = JSON.parse((await run('query', sql, '--format', 'json')).stdout);
  expect(readFileSync(join(folder, 'out', path))).toEqual(pdf());
  expect((await run('crawl', `${origin}/`, '--replay', 'kept.warc.gz', '-o', '-')).lines).toEqual(live.lines);
  expect(hits).toEqual([]);
});

test('a large file streams through the fetch bundle, and a killed worker leaves no upload behind', async () => {
  const file = largeFile(FILE_MB);
  const { origin, hits } = await serve({ '/': page('', '/big.bin'), '/big.bin': file.send });
  const stack = await sharedStack();
  let [killedAt, megabytes, path, repeats] = [0, 0, '', 0];
  const around: LambdaOptions['around'] = async ({ queue, messages, sandbox }, invoke) => {
    if (!queue.startsWith('requests')) return invoke();
    // The first POST to S3 begins the upload.
    sandbox.killAfter = (action, url) => {
      if (killedAt || action !== 'S3 POST') return false;
      [killedAt, path] = [Date.now(), /files\/[^?]+/.exec(url)![0]];
      return true;
    };
    const outcome = await invoke();
    if (killedAt && outcome.response && messages.some(({ Body }) => Body!.includes('big.bin'))) repeats++;
    megabytes = Math.max(megabytes, sandbox.peakMegabytes());
    return outcome;
  };
  const lambda = await runFunctions(stack, { around });
  await stack.sendSeeds([{ url: `${origin}/`, args: { download: 'bin' }, crawl: 'large' }]);
  // The dead worker's claim on the path holds the repeat back until its time limit. That wait is skipped.
  await lambda.waitFor('the repeat', () => repeats > 0);
  const key = { partition: `file/${sha1(path)}`, sort: 'copy' };
  const held = (await readEntry<any>(stack.ports.ledger, key))!;
  const { claim } = held.value;
  expect(claim.at).toBeLessThanOrEqual(killedAt);
  expect(claim.until).toBeLessThanOrEqual(killedAt + 210_000);
  await stack.ports.ledger.put([{ ...held, value: { claim: { ...claim, until: Date.now() } }, if: [held.tag] }]);
  await lambda.finished('large');
  const row = (await visibleRows(stack.ports.store, 'dragline_files')).find(({ crawl_id }) => crawl_id === 'large');
  expect([row.sha256, await hasSize(stack.ports.store, row.path, file.bytes)]).toEqual([file.sha256(), true]);
  expect(hits.filter((hit) => hit === '/big.bin')).toHaveLength(2);
  const { Uploads = [] } = await new S3Client({ forcePathStyle: true }).send(
    new ListMultipartUploadsCommand({ Bucket: stack.config.bucket }),
  );
  expect(Uploads).toEqual([]);
  console.log(`The fetch function's peak: ${Math.round(megabytes)} MB`);
  expect(megabytes).toBeLessThan(250);
});
