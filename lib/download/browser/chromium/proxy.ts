import { once } from 'node:events';
import { createServer, type IncomingMessage, request as sendRequest, type ServerResponse } from 'node:http';
import type { AddressInfo, Socket } from 'node:net';
import { type Duplex, pipeline } from 'node:stream';

/** Opens a connection for the page in hand, or rejects if the crawl's rules forbid it. */
export type Dial = (url: URL) => Promise<Duplex>;

const ignore = (): void => {};

/**
 * The proxy on loopback that is a tab's only way out. Requests that are intercepted never reach it. It gets all the
 * rest: WebSockets, event streams, preconnects, and what other sites' frames, workers and pop-ups ask for.
 */
export class TabProxy {
  /** Unset between pages, when every connection is refused. */
  dial: Dial | undefined;
  readonly #server = createServer({ maxHeaderSize: 128 * 1024 }, (request, response) => {
    this.#forward(request, response).catch(() => response.destroy());
  }).on('connect', (request: IncomingMessage, client: Duplex, head: Buffer) => {
    client.on('error', ignore);
    this.#tunnel(request, client, head).catch(() => client.end('HTTP/1.1 403 Forbidden\r\n\r\n'));
  });

  /** Gives its URL. */
  async listen(): Promise<string> {
    await once(this.#server.listen(0, '127.0.0.1').unref(), 'listening');
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  close(): void {
    this.#server.close();
    this.#server.closeAllConnections();
  }

  async #open(href: string): Promise<Duplex> {
    if (!this.dial) throw new Error('No page is open.');
    return this.dial(new URL(href));
  }

  async #tunnel({ url: target = '' }: IncomingMessage, client: Duplex, head: Buffer): Promise<void> {
    // The scheme only decides which port goes without saying, as it does in the URLs that were seeded.
    const server = await this.#open(`${target.endsWith(':80') ? 'http' : 'https'}://${target}`);
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    server.write(head);
    pipeline(client, server, client, ignore);
    server.resume();
  }

  async #forward(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { pathname, search } = new URL(request.url!);
    const server = await this.#open(request.url!);
    const { 'proxy-connection': _, ...headers } = request.headers;
    const onward = sendRequest({
      method: request.method,
      path: pathname + search,
      headers: { ...headers, connection: 'close' },
      createConnection: () => server as Socket,
    });
    response.on('close', () => server.destroy());
    pipeline(request, onward, ignore);
    server.resume();
    const [answer] = (await once(onward, 'response')) as [IncomingMessage];
    response.writeHead(answer.statusCode!, answer.rawHeaders).flushHeaders();
    pipeline(answer, response, ignore);
  }
}
