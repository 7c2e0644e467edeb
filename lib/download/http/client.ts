import { ACCEPT_ENCODING } from '../../content/decompress.ts';
import { encodeBody, methodOf } from '../../model/request/encode-body.ts';
import { RequestError } from '../../model/request/errors.ts';
import { basicAuthOf, headerBytes, headerOf } from '../../model/request/headers.ts';
import { parsedUrl } from '../../model/request/parsed-url.ts';
import type { Request } from '../../model/request/request.ts';
import { pathAndQuery, urlProblem } from '../../model/web/url.ts';
import type { WorkerPorts } from '../../ports/ports.ts';
import { transferOf } from '../../worker/transfer.ts';
import { limitsOf, type Transport } from '../transport/transport.ts';
import { connect, type ConnectRules, isForwarded } from './connect.ts';
import { parseProxy } from './dial/proxy.ts';
import { Exchange, type Outgoing } from './wire/exchange.ts';
import { Pool, type Route } from './pool.ts';
import { DROPS_PADDED_HEADERS } from './wire/http2.ts';

/** One for the process, as descriptors are. */
const pool = new Pool();
let clientCount = 0;

export function closeIdleConnections(): void {
  pool.closeIdle();
}

/** They describe the connection, which is the client's business; headers copied from a browser often have them. */
const CLIENT_HEADERS =
  /^(?:host|(?:proxy-)?connection|content-length|transfer-encoding|te|keep-alive|upgrade|http2-settings|expect|proxy-authorization)$/i;
const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;
const FIELD_VALUE = /^[\t -~\x80-\xff]*$/;

function refuse(problem: string): never {
  throw new RequestError('bad request', `The request cannot be sent: ${problem}.`);
}

/** A line break in a header would let scraped text add headers, or a whole request, of its own. */
function fieldValue(name: string, value: string): string {
  if (!TOKEN.test(name)) refuse(`${JSON.stringify(name.slice(0, 100))} is not the name of a header`);
  if (FIELD_VALUE.test(value)) return value;
  const bytes = headerBytes(value);
  return FIELD_VALUE.test(bytes) ? bytes : refuse(`its ${name} header holds a line break or a control character`);
}

function outgoing(request: Request, url: URL, proxy: URL | undefined, compresses: boolean): Outgoing {
  const method = methodOf(request);
  if (!TOKEN.test(method) || method === 'CONNECT') refuse(`${JSON.stringify(method)} is not a method for a page`);
  const content = encodeBody(request);
  const headers: string[] = [];
  for (const name in request.headers) {
    const value = request.headers[name] as string;
    if (value && !CLIENT_HEADERS.test(name)) headers.push(name, fieldValue(name, value));
  }
  const addDefault = (name: string, value: string | undefined): void => {
    if (value && headerOf(request, name.toLowerCase()) === undefined) headers.push(name, fieldValue(name, value));
  };
  addDefault('Content-Type', content?.type);
  if (compresses) addDefault('Accept-Encoding', ACCEPT_ENCODING);
  addDefault('Authorization', basicAuthOf(url));
  const length = content?.bytes.length ?? 0;
  if (length > 0 || method === 'POST' || method === 'PUT' || method === 'PATCH')
    headers.push('Content-Length', String(length));
  let path = pathAndQuery(url);
  if (isForwarded(url, proxy)) {
    path = url.origin + path;
    const credentials = basicAuthOf(proxy!);
    if (credentials) headers.push('Proxy-Authorization', credentials);
  }
  const host = headerOf(request, 'host') as string | undefined;
  return { method, host: host ? fieldValue('Host', host) : url.host, path, headers, body: content?.bytes };
}

/** The transport that speaks HTTP itself. */
export function httpTransport(rules: ConnectRules, ports: WorkerPorts): Transport {
  // A connection was checked by one crawl's rules, so no other may use it.
  const owner = ++clientCount;
  return async (request, context, onSent, onHead, signal) => {
    const { settings } = context;
    const url = parsedUrl(request.url);
    if (url?.protocol !== 'http:' && url?.protocol !== 'https:')
      throw new RequestError('bad request', urlProblem(request.url)!);
    const proxy = request.proxy ? parseProxy(request.proxy as string) : undefined;
    const route: Route = {
      key: `${owner} ${url.origin} ${proxy?.href ?? ''}`,
      url,
      mayUseHttp2: settings.http2Enabled !== false && url.protocol === 'https:',
      prefersHttp1: settings.http2Enabled === undefined && DROPS_PADDED_HEADERS,
      dial: (offersHttp2, signal) => connect(url, proxy, rules, signal, offersHttp2),
    };
    const exchange = new Exchange(outgoing(request, url, proxy, settings.compressionEnabled), {
      clock: ports.clock,
      limits: () => limitsOf(request, settings, ports),
      onSent,
      onHead,
      acceptsPart: !(request.downloadFailOnDataloss ?? settings.downloadFailOnDataloss),
      transfer: transferOf(context),
    });
    pool.send(route, exchange);
    signal?.addEventListener('abort', () => exchange.fail(signal.reason));
    return await exchange.answer;
  };
}
