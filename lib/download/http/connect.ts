import { isIP, type Socket } from 'node:net';
import { toError } from '../../base/errors.ts';
import { RequestError } from '../../model/request/errors.ts';
import { basicAuthOf } from '../../model/request/headers.ts';
import { bareHost, type HostTest, portOf } from '../../model/web/host-patterns.ts';
import { pathAndQuery } from '../../model/web/url.ts';
import { systemClock } from '../../ports/clock.ts';
import { isPublicAddress, type Resolver } from './addresses.ts';
import { isShortage } from './dial/descriptors.ts';
import { httpTunnel, isSocks, socksTunnel } from './dial/proxy.ts';
import { connectToAny } from './dial/tcp.ts';
import { TlsClient } from './dial/tls.ts';
import { Exchange } from './wire/exchange.ts';
import { Http1Connection } from './wire/http1.ts';

const ISSUER_LIMITS = { timeoutMs: 10_000, stallMs: 10_000, maxBytes: 64 * 1024 };
const MAX_ISSUER_REDIRECTS = 3;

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

const tlsClients = new WeakMap<ConnectRules, TlsClient>();

/** Whether a request for this URL is handed to the proxy whole, with no tunnel. */
export function isForwarded(url: URL, proxy: URL | undefined): boolean {
  return proxy !== undefined && url.protocol === 'http:' && !isSocks(proxy);
}

/** Downloads an issuer's certificate. Any site can name any address for it, so it goes the checked way that pages do. */
async function fetchIssuer(url: URL, proxy: URL | undefined, rules: ConnectRules, redirects = 0): Promise<Buffer> {
  const forwarded = isForwarded(url, proxy);
  const credentials = forwarded && basicAuthOf(proxy!);
  const path = (forwarded ? url.origin : '') + pathAndQuery(url);
  const exchange = new Exchange(
    { method: 'GET', host: url.host, path, headers: credentials ? ['Proxy-Authorization', credentials] : [] },
    { clock: systemClock, limits: () => ISSUER_LIMITS },
  );
  const dialling = new AbortController();
  exchange.flow = { cancel: () => dialling.abort() };
  exchange.start();
  connect(url, proxy, rules, dialling.signal).then(
    (socket) => new Http1Connection(socket).send(exchange),
    (error: unknown) => exchange.fail(error),
  );
  const { status, headers, body } = await exchange.answer;
  if (status === 200) return body;
  const next = headers.location ? URL.parse(headers.location, url.href) : undefined;
  // Over https the answer could need an issuer of its own, and so on without end.
  if (next?.protocol === 'http:' && redirects < MAX_ISSUER_REDIRECTS)
    return fetchIssuer(next, proxy, rules, redirects + 1);
  throw new RequestError('tls error', `${url.href} answered ${status}.`, { retryable: status >= 500 });
}

function secured(
  url: URL,
  open: () => Promise<Socket>,
  { proxy, offersHttp2 = false }: { proxy?: URL; offersHttp2?: boolean },
  rules: ConnectRules,
  signal: AbortSignal,
): Promise<Socket> {
  if (url.protocol !== 'https:') return open();
  if (!tlsClients.has(rules)) tlsClients.set(rules, new TlsClient());
  const fetch = (address: URL): Promise<Buffer> => fetchIssuer(address, proxy, rules);
  return tlsClients
    .get(rules)!
    .connect(url, { open, fetch, verifies: !rules.skipsVerifying(url), offersHttp2, signal });
}

/** It goes to the very addresses that were checked, so DNS cannot change between. */
async function direct(url: URL, rules: ConnectRules, signal: AbortSignal, isProxy = false): Promise<Socket> {
  return connectToAny(await permitted(url, await addressesOf(url, rules), rules, isProxy), portOf(url), signal);
}

/** A socket to the proxy, and the checked address of the URL's host if we can find one. */
async function toProxy(url: URL, proxy: URL, rules: ConnectRules, signal: AbortSignal): Promise<[Socket, string?]> {
  // The proxy may know names that we do not.
  const known = await addressesOf(url, rules).catch((error: unknown) =>
    isShortage(error) ? Promise.reject(error) : undefined,
  );
  const [address] = known ? await permitted(url, known, rules) : [];
  return [await secured(proxy, () => direct(proxy, rules, signal, true), {}, rules, signal), address];
}

/** A checked socket to the URL's host and port, through the proxy if there is one. It speaks no TLS with the host. */
export async function openSocket(
  url: URL,
  proxy: URL | undefined,
  rules: ConnectRules,
  signal: AbortSignal,
): Promise<Socket> {
  if (!proxy) return direct(url, rules, signal);
  const [socket, address] = await toProxy(url, proxy, rules, signal);
  const abort = (): void => void socket.destroy();
  signal.addEventListener('abort', abort);
  try {
    signal.throwIfAborted();
    const host = (proxy.protocol === 'socks5:' && address) || bareHost(url);
    await (isSocks(proxy) ? socksTunnel(socket, proxy, host, portOf(url)) : httpTunnel(socket, proxy, url));
    return socket;
  } catch (error) {
    abort();
    throw error;
  } finally {
    signal.removeEventListener('abort', abort);
  }
}

/** A checked socket on which to ask for `url`: with TLS for https, and to the proxy itself if that forwards it. */
export async function connect(
  url: URL,
  proxy: URL | undefined,
  rules: ConnectRules,
  signal: AbortSignal,
  offersHttp2 = false,
): Promise<Socket> {
  if (isForwarded(url, proxy)) return (await toProxy(url, proxy!, rules, signal))[0];
  return secured(url, () => openSocket(url, proxy, rules, signal), { proxy, offersHttp2 }, rules, signal);
}
