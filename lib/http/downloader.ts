import { constants } from 'node:buffer';
import type { WorkerPorts } from '../ports/ports.ts';
import type { ResolvedSettings } from '../settings/settings.ts';
import { RequestError } from '../spider/failure.ts';
import type { Request } from '../spider/request.ts';
import { encodeBody, methodOf } from './body.ts';
import { connect, type ConnectRules } from './connect.ts';
import { ACCEPT_ENCODING } from './decompress.ts';
import { type Answer, exchange, type Limits } from './exchange.ts';
import { basicAuthOf, headerBytes, headerOf } from './headers.ts';
import { Pool } from './pool.ts';
import { withTidyHead } from './tidy-head.ts';
import { pathAndQuery, urlProblem } from './url.ts';

/** One for the process, as descriptors are. */
const pool = new Pool();
let clientCount = 0;

/** Time that the fetch stage needs to send its results on before the process may be killed. */
const WIND_DOWN_MS = 10_000;
/** They describe the connection, which is the client's business; headers copied from a browser often have them. */
const CLIENT_HEADERS = new Set([
  'content-length',
  'transfer-encoding',
  'keep-alive',
  'upgrade',
  'expect',
  'proxy-authorization',
]);

export function limitsOf(request: Request, settings: ResolvedSettings, ports: WorkerPorts): Limits {
  const wantedMs = (request.downloadTimeout ?? settings.downloadTimeout) * 1000;
  return {
    timeoutMs: Math.min(wantedMs, Math.max(1000, ports.remainingMs() - WIND_DOWN_MS)),
    stallMs: settings.downloadStallTimeout * 1000,
    maxBytes: Math.min((request.downloadMaxsize ?? settings.downloadMaxsize) || Infinity, constants.MAX_LENGTH),
  };
}

/** The error does not show the text, as it may hold a password. */
export function parseProxy(text: string): URL {
  const url = URL.parse(text.includes('://') ? text : `http://${text}`);
  if (url?.protocol === 'http:' || url?.protocol === 'https:') return url;
  throw new RequestError('bad proxy', 'A proxy is an http or https URL, such as http://user:password@host:8080.');
}

function headerList(request: Request, defaults: Record<string, string | undefined>): string[] {
  const list: string[] = [];
  for (const name in request.headers) {
    const value = request.headers[name] as string;
    if (!value || CLIENT_HEADERS.has(name.toLowerCase())) continue;
    list.push(name, /[\u0100-\uffff]/.test(value) ? headerBytes(value) : value);
  }
  for (const name in defaults) {
    if (defaults[name] && headerOf(request, name.toLowerCase()) === undefined) list.push(name, defaults[name]);
  }
  return list;
}

/** Makes one HTTP exchange, with no redirects or retries, for a request whose secrets have been filled in. */
export type HttpClient = (request: Request, retries: number, onSent?: () => void) => Promise<Answer>;

export function createHttpClient(rules: ConnectRules, settings: ResolvedSettings, ports: WorkerPorts): HttpClient {
  // A connection was checked by one crawl's rules, so no other may use it.
  const owner = ++clientCount;
  /** Origins whose answers undici has refused. A retry is treated as if it were one, as it may be on another worker. */
  const sloppy = new Set<string>();
  return async (request, retries, onSent) => {
    const url = URL.parse(request.url);
    if (url?.protocol !== 'http:' && url?.protocol !== 'https:')
      throw new RequestError('bad request', urlProblem(request.url)!);
    const proxy = request.proxy ? parseProxy(request.proxy as string) : undefined;
    const content = encodeBody(request);
    const headers = headerList(request, {
      'Content-Type': content?.type,
      'Accept-Encoding': settings.compressionEnabled ? ACCEPT_ENCODING : undefined,
      Authorization: basicAuthOf(url),
    });
    const { origin } = url;
    let path = pathAndQuery(url);
    if (proxy && url.protocol === 'http:') {
      path = origin + path;
      const credentials = basicAuthOf(proxy);
      if (credentials) headers.push('Proxy-Authorization', credentials);
    }
    const isTidied = retries > 0 || sloppy.has(origin);
    const options = { method: methodOf(request), path, headers, body: content?.bytes, reset: isTidied || undefined };
    return pool
      .use(
        `${owner} ${origin} ${proxy?.href ?? ''} ${isTidied}`,
        origin,
        async (signal) => {
          const socket = await connect(url, proxy, rules, signal);
          return isTidied ? withTidyHead(socket) : socket;
        },
        (client) => exchange(client, options, limitsOf(request, settings, ports), ports.clock, onSent),
      )
      .catch((error: unknown) => {
        if (error instanceof RequestError && error.reason === 'bad response') sloppy.add(origin);
        throw error;
      });
  };
}
