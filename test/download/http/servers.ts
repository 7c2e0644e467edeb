import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { type AddressInfo, connect, createServer, type Server, type Socket } from 'node:net';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { tempFolder } from '../../support/folder.ts';

/** Listens on loopback until the test ends. `sockets` lists the connections that it has had. */
export async function listen(server: Server) {
  const sockets: Socket[] = [];
  server.on('connection', (socket) => sockets.push(socket.on('error', () => {})));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return { port: (server.address() as AddressInfo).port, sockets };
}

/** A server that hands each request's target and socket to `respond`, to write whatever bytes it likes. */
export async function rawServer(respond: (target: string, socket: Socket) => unknown) {
  const server = createServer({ noDelay: true }, (socket) =>
    socket.on('data', (request) => void respond(request.toString('latin1').split(' ')[1]!, socket)),
  );
  const { port, sockets } = await listen(server);
  return { origin: `http://127.0.0.1:${port}`, sockets };
}

export interface Certificate {
  key: Buffer;
  cert: Buffer;
  folder: string;
}

/** A certificate for a name, self-signed unless it has an issuer. `aia` is where it says that its issuer can be had. */
export function certificate(name: string, options: { issuer?: Certificate; isCa?: boolean; aia?: string } = {}) {
  const { issuer, isCa = false, aia } = options;
  const folder = tempFolder();
  const extensions = [
    `basicConstraints=CA:${isCa}`,
    isCa ? 'keyUsage=keyCertSign' : `subjectAltName=DNS:${name}`,
    aia ? `authorityInfoAccess=caIssuers;URI:${aia}` : '',
  ];
  writeFileSync(join(folder, 'config'), `[req]\nx509_extensions=own\n[own]\n${extensions.join('\n')}\n`);
  const command = `req -x509 -config config -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key -out cert`;
  const signer = issuer ? ['-CA', join(issuer.folder, 'cert'), '-CAkey', join(issuer.folder, 'key')] : [];
  execFileSync('openssl', [...command.split(' '), '-subj', `/CN=${name}`, ...signer], { cwd: folder, stdio: 'pipe' });
  return { key: readFileSync(join(folder, 'key')), cert: readFileSync(join(folder, 'cert')), folder };
}

/** A SOCKS5 proxy that joins every connection to loopback. `targets` lists the hosts that it was asked for. */
export async function socksProxy(login?: string) {
  const targets: string[] = [];
  async function serve(socket: Socket) {
    const next = async (): Promise<Buffer> => (await once(socket, 'data'))[0];
    const method = login ? 2 : 0;
    if (!(await next()).subarray(2).includes(method)) return socket.end(Buffer.from([5, 255]));
    socket.write(Buffer.from([5, method]));
    if (login) {
      const given = await next();
      const isRight = `${given.toString('utf8', 2, 2 + given[1]!)}:${given.toString('utf8', 3 + given[1]!)}` === login;
      socket.write(Buffer.from([1, isRight ? 0 : 1]));
    }
    const request = await next();
    const host = request.subarray(4, -2);
    targets.push(
      request[3] === 1 ? host.join('.') : request[3] === 3 ? host.toString('latin1', 1) : host.toString('hex'),
    );
    const onward = connect(request.readUInt16BE(request.length - 2), '127.0.0.1');
    onward.on('error', () => socket.end(Buffer.from([5, 5, 0, 1, 0, 0, 0, 0, 0, 0])));
    return onward.on('connect', () => {
      socket.write(Buffer.from([5, 0, 0, 3, 2]));
      socket.write('me\0\0');
      socket.pipe(onward).pipe(socket);
    });
  }
  const { port } = await listen(createServer({ noDelay: true }, (socket) => void serve(socket).catch(() => {})));
  return { host: `127.0.0.1:${port}`, targets };
}
