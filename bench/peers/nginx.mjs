import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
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

const isListening = (port) =>
  once(connect(port, '127.0.0.1').end(), 'connect').then(
    () => true,
    () => false,
  );

/** Makes a certificate for this run, and gives the directives for HTTPS and for files that are stored gzipped. */
function secure(folder) {
  const request = 'req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1';
  execFileSync('openssl', `${request} -keyout key.pem -out cert.pem`.split(' '), { cwd: folder, stdio: 'pipe' });
  return `ssl_certificate ${folder}/cert.pem; ssl_certificate_key ${folder}/key.pem; ssl_protocols TLSv1.2 TLSv1.3;
          gzip_static always; charset utf-8;`;
}

/** Serves a folder on loopback while `use` runs. It is given the origin, and the variables by which to trust it. */
export async function withNginx(root, use, isSecure = false) {
  const port = await freePort();
  const folder = mkdtempSync(join(tmpdir(), 'dragline-nginx-'));
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((kind) => `${kind}_temp_path ${folder};`);
  writeFileSync(
    join(folder, 'nginx.conf'),
    `daemon off; user root; master_process off; pid ${folder}/pid; events {}
     http { include /etc/nginx/mime.types; access_log off; ${temporary.join(' ')}
            server { listen 127.0.0.1:${port} ${isSecure ? `ssl; ${secure(folder)}` : ';'}
                     root ${root}; log_not_found off; } }`,
  );
  const nginx = spawn('/usr/sbin/nginx', ['-e', 'stderr', '-c', join(folder, 'nginx.conf')], { stdio: 'inherit' });
  try {
    while (nginx.exitCode === null && !(await isListening(port))) await setTimeout(50);
    const trust = isSecure ? ['NODE_EXTRA_CA_CERTS', 'SSL_CERT_FILE'].map((name) => `${name}=${folder}/cert.pem`) : [];
    return await use(`${isSecure ? 'https' : 'http'}://127.0.0.1:${port}`, trust);
  } finally {
    if (nginx.kill()) await once(nginx, 'exit');
    rmSync(folder, { recursive: true, force: true });
  }
}
