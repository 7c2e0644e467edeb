import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { defineSpider } from 'dragline';
import { crawl } from 'dragline/run';
import { expect, onTestFinished, test } from 'vitest';
import { dragline } from '../support/cli.ts';
import { tempFolder } from '../support/folder.ts';
import { page, serve } from '../support/site.ts';

test("a crawl's compiled code is kept once, and is not used if others can write it", async () => {
  const { origin } = await serve(() => page('Page'));
  const folder = tempFolder({});
  const cache = join(folder, 'dragline/code');
  const run = async () => {
    expect(await dragline(folder, ['crawl', origin], { env: { XDG_CACHE_HOME: folder } })).toMatchObject({ code: 0 });
    return readdirSync(cache).map((name) => [name.replace(/^.*\d-/, ''), statSync(join(cache, name)).ino]);
  };
  const first = await run();
  expect(first.map(([use]) => use)).toEqual(['bin-crawl', 'crawl-thread']);
  expect(await run()).toEqual(first);
  const [shared, damaged] = readdirSync(cache).map((name) => join(cache, name));
  chmodSync(shared!, 0o666);
  writeFileSync(damaged!, readFileSync(damaged!).subarray(0, 1000));
  await run();
  expect(statSync(shared!).mode & 0o777).toBe(0o600);
  expect(statSync(damaged!).size).toBeGreaterThan(1000);
});

test("a long crawl, which has dropped the code of its start, does not replace a short one's compiled code", async () => {
  const { origin } = await serve(() => page('Page'));
  const folder = tempFolder({
    'long.cjs': `const usage = process.cpuUsage;
      process.cpuUsage = (...given) => ({ ...usage(...given), user: 5e6 });
      const { Script } = require('vm');
      const create = Script.prototype.createCachedData;
      Script.prototype.createCachedData = function () { return create.call(this).subarray(0, 1000); };`,
  });
  const cache = join(folder, 'dragline/code');
  const run = async (env, ...flags: string[]) => {
    await dragline(folder, ['crawl', origin, ...flags], { env: { XDG_CACHE_HOME: folder, ...env } });
    return statSync(
      join(
        cache,
        readdirSync(cache).find((name) => name.endsWith('crawl-thread'))!,
      ),
    ).size;
  };
  const size = await run({});
  expect(await run({ NODE_OPTIONS: '--require ./long.cjs' }, '--content')).toBe(size);
});

test('the entry points share one copy of the classes', async () => {
  const script = `import { defineSpider, Response } from 'dragline'; import { runSpider } from 'dragline/testing';
    const parse = (response) => void console.log(response instanceof Response);
    await runSpider(defineSpider({ name: 'a', startUrls: ['http://a.test/'], items: [], callbacks: { parse } }), () => '');`;
  const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', script]);
  expect(stdout).toBe('true\n');
});

test('dragline/run closes its sockets when a crawl ends', async () => {
  const server = createServer({ keepAliveTimeout: 0 }, (_, response) => response.end());
  onTestFinished(() => void server.close());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const startUrls = [`http://127.0.0.1:${(server.address() as AddressInfo).port}/`];
  const { stats } = await crawl(defineSpider({ name: 'a', startUrls, items: [], callbacks: { parse() {} } })).result();
  expect(stats.done).toBe(1);
  await expect.poll(promisify(server.getConnections.bind(server)), { timeout: 3000 }).toBe(0);
});

test('the AWS clients that are packed run on an SDK core at least as new as they ask for', () => {
  const manifestOf = (folder: string) => JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const { dependencies } = manifestOf('.');
  const packed = readFileSync('dist/packed/LICENSES.txt', 'utf8').match(/^@(?:aws-sdk|smithy)\/\S+/gm)!;
  const lowest = (range: string) => /[\d.]+/.exec(range)![0];
  for (const client of packed) {
    expect(client).toMatch(/^@aws-sdk\/client-/);
    for (const [name, range] of Object.entries<string>(manifestOf(`node_modules/${client}`).dependencies)) {
      if (!dependencies[name]) continue;
      const order = lowest(dependencies[name]).localeCompare(lowest(range), 'en', { numeric: true });
      expect(order, `${client} needs ${name} ${range}`).toBeGreaterThanOrEqual(0);
    }
  }
});
