import { createServer } from 'node:http';
import { page } from '../support/site.ts';
import type { Arrival } from './arrivals.ts';
import type { Reply } from './virtual.ts';

export interface Seen extends Arrival {
  /** A busy server sees a request late. It came between this and `at`. */
  readonly earliestAt: number;
  answeredAt?: number;
}

/** The least time that can have been between two requests, with the server's own lateness allowed for. */
export const leastPossibleGap = (log: readonly Seen[]) =>
  Math.min(...log.slice(1).map(({ at }, index) => at - log[index]!.earliestAt));

/** A real server that logs what arrives. Its front page links to `count` others. */
export async function watchedHost(count: number, reply: (arrival: Seen) => Reply | undefined = () => undefined) {
  const log: Seen[] = [];
  let active = 0;
  // To accept a connection and then read it takes the event loop two more turns.
  let turns = [performance.now()];
  const ticker = setInterval(() => (turns = [...turns.slice(-2), performance.now()]), 2);
  const server = createServer(({ url: path = '', headers: { host = '' } }, response) => {
    const seen: Seen = { host, path, at: performance.now(), earliestAt: turns[0]!, active: ++active };
    log.push(seen);
    const links = path === '/' ? Array.from({ length: count }, (_, n) => `/${n}`) : [];
    const { latencyMs = 0, status = 200, headers, body = page(path, ...links) } = reply(seen) ?? {};
    setTimeout(() => {
      active--;
      Object.assign(seen, { status, answeredAt: performance.now() });
      response.writeHead(status, { 'content-type': 'text/html', ...headers }).end(body);
    }, latencyMs);
  });
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  const close = () => {
    clearInterval(ticker);
    server.closeAllConnections();
    server.close();
  };
  return { url: `http://127.0.0.1:${(server.address() as { port: number }).port}/`, log, close };
}
