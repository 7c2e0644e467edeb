import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { onTestFinished } from 'vitest';

export type Handler = (request: IncomingMessage, response: ServerResponse) => unknown;

/** An HTML page with a title and links. */
export function page(title: string, ...links: string[]): string {
  return `<!doctype html><title>${title}</title>${links.map((href) => `<a href="${href}">link</a>`).join('')}`;
}

/** Serves HTML or handlers by raw request target on loopback, until the test ends. `hits` lists the targets asked for. */
export async function serve(
  routes: Record<string, string | Handler> | ((target: string) => string | Handler | undefined),
) {
  const hits: string[] = [];
  const server = createServer((request, response) => {
    hits.push(request.url!);
    const route = typeof routes === 'function' ? routes(request.url!) : routes[request.url!];
    if (typeof route === 'function') route(request, response);
    else response.writeHead(route === undefined ? 404 : 200, { 'content-type': 'text/html; charset=utf-8' }).end(route);
  });
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return { origin: `http://127.0.0.1:${(server.address() as { port: number }).port}`, hits };
}
