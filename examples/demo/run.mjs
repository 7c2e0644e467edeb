// Serves the site in this folder on loopback, crawls it, and queries the rows.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { fileURLToPath } from 'node:url';

const folder = new URL('site/', import.meta.url);
const pages = new Map(readdirSync(folder).map((name) => [`/${name}`, readFileSync(new URL(name, folder))]));
const server = createServer(({ url }, response) => {
  response.writeHead(pages.has(url) ? 200 : 404, { 'content-type': 'text/html; charset=utf-8' }).end(pages.get(url));
});
await once(server.listen(0, '127.0.0.1'), 'listening');

async function dragline(...args) {
  const bin = fileURLToPath(new URL('../../dist/lib/cli/bin.js', import.meta.url));
  const [code] = await once(spawn(process.execPath, [bin, ...args], { stdio: 'inherit' }), 'close');
  if (code !== 0) process.exit(1);
}

const crawl = `demo-${Date.now()}`;
await dragline('crawl', `http://127.0.0.1:${server.address().port}/index.html`, '--crawl', crawl);
server.close();
await dragline('query', `SELECT url, status, title FROM pages WHERE crawl_id = '${crawl}' ORDER BY url`);
