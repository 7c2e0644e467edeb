import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { BIN, dragline } from '../support/cli.ts';
import { tempFolder } from '../support/folder.ts';

const HOSTS = 3000;

test('3,000 hosts are crawled under ulimit -n 256, though the spider keeps 100 descriptors itself', async () => {
  const server = createServer({ keepAliveTimeout: 60_000 }, ({ url }, response) =>
    response.writeHead(url === '/' ? 200 : 404).end(),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const { port } = server.address() as { port: number };
  const folder = tempFolder();
  writeFileSync(
    join(folder, 'broad.ts'),
    `import { openSync } from 'node:fs';
    import { defineItem, defineSpider, z } from 'dragline';
    for (let n = 0; n < 100; n++) openSync('broad.ts', 'r');
    const Home = defineItem('homes', { url: z.string() });
    export default defineSpider({
      name: 'broad',
      items: [Home],
      startUrls: Array.from({ length: ${HOSTS} }, (_, n) => 'http://host' + n + '.localhost:${port}/'),
      callbacks: { *parse({ url }) { yield Home({ url }); } },
    });`,
  );
  const crawl = [process.execPath, BIN, 'crawl', 'broad.ts', '-s', 'CONCURRENT_REQUESTS=500', '-o', 'homes.jsonl'];
  await promisify(execFile)('sh', ['-c', 'ulimit -n 256 && exec "$@"', 'sh', ...crawl], { cwd: folder });
  const { stats } = JSON.parse((await dragline(folder, ['status', '--json'])).stdout);
  expect([stats.items, stats.failed, stats.retries]).toEqual([HOSTS, 0, undefined]);
});
