import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** Serves a folder on loopback while `use` runs. */
export async function withNginx(root, use) {
  const port = await freePort();
  const folder = mkdtempSync(join(tmpdir(), 'dragline-nginx-'));
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((kind) => `${kind}_temp_path ${folder};`);
  writeFileSync(
    join(folder, 'nginx.conf'),
    `daemon off; user root; master_process off; pid ${folder}/pid; events {}
     http { include /etc/nginx/mime.types; access_log off; ${temporary.join(' ')}
            server { listen 127.0.0.1:${port}; root ${root}; log_not_found off; } }`,
  );
  const nginx = spawn('/usr/sbin/nginx', ['-e', 'stderr', '-c', join(folder, 'nginx.conf')], { stdio: 'inherit' });
  try {
    const origin = `http://127.0.0.1:${port}`;
    while (nginx.exitCode === null && !(await fetch(origin, { method: 'HEAD' }).catch(() => false)))
      await setTimeout(50);
    return await use(origin);
  } finally {
    if (nginx.kill()) await once(nginx, 'exit');
    rmSync(folder, { recursive: true, force: true });
  }
}
