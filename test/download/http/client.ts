import { createDownload } from '../../../lib/download/chain.ts';
import { followThrough } from '../../../lib/download/middleware/follow.ts';
import { leasedFrontier } from '../../../lib/frontier/leased/index.ts';
import { createRequest, type RequestOptions } from '../../../lib/model/request/request.ts';
import type { Settings } from '../../../lib/model/settings/settings.ts';
import { systemClock } from '../../../lib/ports/clock.ts';
import type { WorkerPorts } from '../../../lib/ports/ports.ts';
import { newCall } from '../../../lib/spider/call.ts';
import type { Spider } from '../../../lib/spider/spider.ts';
import { createCrawlContext } from '../../../lib/worker/context.ts';
import { createWorker } from '../../../lib/worker/worker.ts';
import { MemoryLedger, MemoryStore } from '../../simulation/ports.ts';
import type { Handler } from '../../support/site.ts';

export interface ClientOptions {
  settings?: Settings;
  spider?: Partial<Spider>;
  secrets?: Record<string, string>;
  ports?: Partial<WorkerPorts>;
  privateHosts?: readonly string[] | 'seeded';
  crawl?: string;
}

/** What several workers have in common. */
export function sharedPorts() {
  return { ledger: new MemoryLedger(systemClock), store: new MemoryStore() };
}

/** One worker's downloader middleware. Every host name resolves to 127.0.0.1, so nothing leaves this machine. */
export function client({
  settings,
  spider,
  secrets = {},
  privateHosts = ['127.0.0.0/8'],
  ...options
}: ClientOptions = {}) {
  const ports = {
    ...sharedPorts(),
    clock: systemClock,
    log() {},
    secret: async (name: string) => secrets[name],
    remainingMs: () => Infinity,
    ...options.ports,
  } as WorkerPorts;
  const project = {
    spiders: [{ items: [], callbacks: {}, ...spider, name: 'test' }],
    settings: { robotstxtObey: false, retryDelay: 0, httpproxyEnabled: false, ...settings },
  };
  const worker = createWorker(ports, {
    project,
    privateHosts,
    frontier: leasedFrontier(),
    graceMs: 0,
    stallMs: Infinity,
  });
  const ctx = createCrawlContext(worker, { id: options.crawl ?? 'test', spider: 'test', args: {}, settings: {} });
  const download = createDownload(ctx, async () => ['127.0.0.1']);
  const context = (referrer?: string) => newCall(ctx.context, { depth: 0, referrer, retries: 0, redirects: 0 });
  const queued = (url: string, more?: RequestOptions) =>
    JSON.parse(JSON.stringify(createRequest(url, undefined, more)));
  return {
    ports,
    stats: () => ctx.spiderTally.take(),
    /** One pass, as the fetch stage makes it. */
    step: (url: string, more?: RequestOptions): Promise<any> => download(queued(url, more), context(), {}),
    /** Through redirects and retries. */
    get: (url: string, more?: RequestOptions, referrer?: string) =>
      followThrough(download, queued(url, more), context(referrer), {}, ports.clock),
  };
}

/** Answers with the request, as JSON. The body is one character a byte. */
export const echo: Handler = async (request, response) => {
  const body = Buffer.concat(await request.toArray()).toString('latin1');
  response.end(JSON.stringify({ method: request.method, url: request.url, headers: request.headers, body }));
};

export const echoed = async (response: Promise<{ text: string }>) => JSON.parse((await response).text);

export function answer(
  status: number,
  headers: Record<string, string | string[] | number> = {},
  body: string | Uint8Array = '',
): Handler {
  return (_request, response) => response.writeHead(status, headers).end(Buffer.from(body));
}

/** The same server under another name. */
export const named = (origin: string, name: string) => origin.replace('127.0.0.1', name);
