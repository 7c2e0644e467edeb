import { isIP, type Socket } from 'node:net';
import { unescape } from 'node:querystring';
import { RequestError } from '../../../model/request/errors.ts';
import { basicAuthOf } from '../../../model/request/headers.ts';
import { portOf } from '../../../model/web/host-patterns.ts';
import { MAX_HEAD_BYTES, parseHead, STATUS_START } from '../wire/head.ts';

const SOCKS_PORT = 1080;
/** RFC 1928, section 6. */
const SOCKS_REFUSALS = [
  'it failed',
  'its rules forbid it',
  'the network is unreachable',
  'the host is unreachable',
  'the connection was refused',
  'it timed out',
  'it does not connect',
  'it does not take that kind of address',
];

export function isSocks({ protocol }: URL): boolean {
  return protocol === 'socks5:' || protocol === 'socks5h:';
}

/** The error does not show the text, as it may hold a password. */
export function parseProxy(text: string): URL {
  const url = URL.parse(text.includes('://') ? text : `http://${text}`);
  if (url?.protocol === 'http:' || url?.protocol === 'https:') return url;
  // `URL` leaves the host of a scheme that it does not know as it was typed.
  const host = url && isSocks(url) && URL.parse(`http://${url.hostname}`)?.hostname;
  if (host) return Object.assign(url, { hostname: host, port: url.port || SOCKS_PORT });
  throw new RequestError(
    'bad proxy',
    'A proxy is an http, https, socks5 or socks5h URL, such as http://user:password@host:8080.',
  );
}

function proxyError(proxy: URL, what: string): RequestError {
  return new RequestError('proxy error', `The proxy ${proxy.host} ${what}.`, { retryable: true });
}

/** Sends a message to a proxy and gives its reply. `lengthOf` tells the reply's length from its start, if it can yet. */
function ask(
  socket: Socket,
  proxy: URL,
  message: Buffer,
  lengthOf: (start: Buffer) => number | undefined,
): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    let reply = Buffer.alloc(0);
    const closed = (): void => reject(proxyError(proxy, 'closed the connection'));
    const read = (): void => {
      for (let bytes; (bytes = socket.read() as Buffer | null);) reply = Buffer.concat([reply, bytes]);
      const length = lengthOf(reply) ?? Infinity;
      if (reply.length < length && reply.length < MAX_HEAD_BYTES) return;
      socket.off('readable', read).off('close', closed);
      if (reply.length > length) socket.unshift(reply.subarray(length));
      resolve(reply.subarray(0, length));
    };
    if (socket.destroyed) return closed();
    socket.on('readable', read).on('close', closed).write(message);
  });
}

/** Has an HTTP proxy join the socket to the URL's host. */
export async function httpTunnel(socket: Socket, proxy: URL, url: URL): Promise<void> {
  const target = `${url.hostname}:${portOf(url)}`;
  const credentials = basicAuthOf(proxy);
  const lines = [`CONNECT ${target} HTTP/1.1`, `Host: ${target}`, 'Connection: keep-alive'];
  if (credentials) lines.push(`Proxy-Authorization: ${credentials}`);
  const reply = await ask(socket, proxy, Buffer.from(`${lines.join('\r\n')}\r\n\r\n`), (start) => {
    const end = /\n\r?\n/.exec(start.toString('latin1'));
    return end ? end.index + end[0].length : undefined;
  });
  const head = reply.toString('latin1');
  if (!STATUS_START.test(head)) throw proxyError(proxy, 'does not speak HTTP');
  const { status } = parseHead(head);
  if (status < 200 || status > 299) throw proxyError(proxy, `answered ${status} to CONNECT ${target}`);
}

function counted(text: string): number[] {
  const bytes = Buffer.from(text);
  if (bytes.length > 255) throw new RequestError('bad proxy', 'SOCKS takes names and passwords of 255 bytes at most.');
  return [bytes.length, ...bytes];
}

function socksAddress(host: string): number[] {
  if (isIP(host) === 4) return [1, ...host.split('.').map(Number)];
  if (isIP(host) !== 6) return [3, ...counted(host)];
  const halves = new URL(`http://[${host}]`).hostname.slice(1, -1).split('::');
  const [before = '', after = ''] = halves.map((half) =>
    half.replace(/(\w+):?/g, (_, n: string) => n.padStart(4, '0')),
  );
  return [4, ...Buffer.from(before + after.padStart(32 - before.length, '0'), 'hex')];
}

/** Has a SOCKS5 proxy join the socket to a host, which is a name or an address (RFC 1928 and 1929). */
export async function socksTunnel(socket: Socket, proxy: URL, host: string, port: number): Promise<void> {
  const [NO_LOGIN, PASSWORD] = [0, 2];
  const methods = proxy.username ? [NO_LOGIN, PASSWORD] : [NO_LOGIN];
  const [version, method] = await ask(socket, proxy, Buffer.from([5, methods.length, ...methods]), () => 2);
  if (version !== 5) throw proxyError(proxy, 'does not speak SOCKS5');
  if (!methods.includes(method!)) throw proxyError(proxy, 'wants a login that its URL does not give');
  if (method === PASSWORD) {
    const login = Buffer.from([1, ...counted(unescape(proxy.username)), ...counted(unescape(proxy.password))]);
    const [, status] = await ask(socket, proxy, login, () => 2);
    if (status !== 0) throw proxyError(proxy, 'refused the user name and password');
  }
  const request = Buffer.from([5, 1, 0, ...socksAddress(host), port >> 8, port & 255]);
  const [, status] = await ask(socket, proxy, request, ([, refusal, , kind, nameLength]) => {
    if (refusal) return 2;
    return nameLength === undefined ? undefined : 6 + (kind === 1 ? 4 : kind === 4 ? 16 : 1 + nameLength);
  });
  if (status !== 0)
    throw proxyError(proxy, `did not connect to ${host}:${port}: ${SOCKS_REFUSALS[status! - 1] ?? SOCKS_REFUSALS[0]}`);
}
