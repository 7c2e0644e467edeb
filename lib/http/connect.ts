import { once } from 'node:events';
import { type IncomingMessage, request } from 'node:http';
import { connect as connectTcp, isIP, type Socket } from 'node:net';
import { connect as connectTls, createSecureContext, type SecureContext } from 'node:tls';
import { toError } from '../base/errors.ts';
import { RequestError } from '../spider/failure.ts';
import { isPublicAddress, type Resolver } from './addresses.ts';
import { basicAuthOf } from './headers.ts';
import { bareHost, type HostTest, portOf } from './host-patterns.ts';

/** Where one crawl may connect, and how. */
export interface ConnectRules {
  readonly resolve: Resolver;
  /** Whether a site may be at this private address. */
  allowsPrivate(url: URL, address: string): Promise<boolean>;
  readonly allowsPrivateProxy: HostTest;
  /** What a user who meets the refusal can do. */
  readonly remedy: string;
  readonly skipsVerifying: HostTest;
}

async function addressesOf(url: URL, { resolve }: ConnectRules): Promise<readonly string[]> {
  const host = bareHost(url);
  try {
    return isIP(host) ? [host] : await resolve(host);
  } catch (cause) {
    throw new RequestError('dns error', `${host} was not found (${toError(cause).message}).`, {
      retryable: true,
      cause,
    });
  }
}

async function permitted(
  url: URL,
  addresses: readonly string[],
  rules: ConnectRules,
  isProxy = false,
): Promise<string[]> {
  const kept: string[] = [];
  for (const address of addresses) {
    if (
      isPublicAddress(address) ||
      (isProxy ? rules.allowsPrivateProxy(url, address) : await rules.allowsPrivate(url, address))
    ) {
      kept.push(address);
    }
  }
  if (kept.length > 0) return kept;
  throw new RequestError(
    'private address',
    `${url.host} is at ${addresses[0]}, which is not a public address. ${rules.remedy}`,
  );
}

let secureContext: SecureContext | undefined;

async function secured(url: URL, socket: Socket, rules: ConnectRules, signal: AbortSignal): Promise<Socket> {
  if (url.protocol !== 'https:') return socket;
  const host = bareHost(url);
  const tls = connectTls({
    socket,
    host,
    servername: isIP(host) ? undefined : host.replace(/\.$/, ''),
    secureContext: (secureContext ??= createSecureContext()),
    rejectUnauthorized: !rules.skipsVerifying(url),
    ALPNProtocols: ['http/1.1'],
  });
  try {
    await once(tls, 'secureConnect', { signal });
    return tls;
  } catch (cause) {
    tls.destroy();
    const { message, reason = message } = toError(cause) as Error & { reason?: string };
    if (!tls.authorizationError) {
      throw new RequestError('tls error', `The handshake with ${url.host} failed: ${reason}.`, {
        retryable: true,
        cause,
      });
    }
    const remedy = 'To accept it all the same, list the host in TLS_UNVERIFIED_HOSTS.';
    throw new RequestError('tls error', `The certificate of ${url.host} was refused: ${reason}. ${remedy}`, { cause });
  }
}

async function tunnel(url: URL, proxy: URL, socket: Socket, signal: AbortSignal): Promise<void> {
  const path = `${url.hostname}:${portOf(url)}`;
  const credentials = basicAuthOf(proxy);
  const headers = { host: path, connection: 'keep-alive', ...(credentials && { 'proxy-authorization': credentials }) };
  const asked = request({ method: 'CONNECT', path, headers, createConnection: () => socket }).end();
  asked.on('error', () => {});
  const [{ statusCode = 0 }] = (await once(asked, 'connect', { signal })) as [IncomingMessage];
  if (statusCode >= 200 && statusCode < 300) return;
  throw new RequestError('proxy error', `The proxy ${proxy.host} answered ${statusCode} to CONNECT ${path}.`, {
    retryable: true,
  });
}

/** A socket on which to ask for `url`. It goes to the very addresses that were checked, so DNS cannot change between. */
export async function connect(
  url: URL,
  proxy: URL | undefined,
  rules: ConnectRules,
  signal: AbortSignal,
): Promise<Socket> {
  if (proxy) {
    // The proxy does its own look-up, and may know names that we do not.
    const known = await addressesOf(url, rules).catch(() => undefined);
    if (known) await permitted(url, known, rules);
  }
  const first = proxy ?? url;
  const addresses = await permitted(first, await addressesOf(first, rules), rules, proxy !== undefined);
  signal.throwIfAborted();
  const tcp = connectTcp({
    host: bareHost(first),
    port: portOf(first),
    noDelay: true,
    autoSelectFamily: true,
    lookup: (_host, _options, done) =>
      process.nextTick(
        done,
        null,
        addresses.map((address) => ({ address, family: isIP(address) })),
      ),
  });
  // An error between two steps would otherwise end the process. The next step, or undici, finds the socket closed.
  tcp.on('error', () => {});
  try {
    await once(tcp, 'connect', { signal });
    const socket = await secured(first, tcp, rules, signal);
    if (!proxy || url.protocol !== 'https:') return socket;
    await tunnel(url, proxy, socket, signal);
    return await secured(url, socket, rules, signal);
  } catch (error) {
    tcp.destroy();
    throw error;
  }
}
