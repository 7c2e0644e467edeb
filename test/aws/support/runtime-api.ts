import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';

/** Lambda's runtime API for one process: it hands out events, and hears what became of each. */
export async function serveRuntimeApi() {
  const news = new EventEmitter();
  let poll: ServerResponse | undefined;
  const server = createServer((request, response) => {
    if (request.url!.endsWith('/next')) return void ((poll = response), news.emit('poll'));
    text(request).then(
      (body) => {
        response.writeHead(202).end();
        news.emit('outcome', request.url!.endsWith('/response') ? { response: JSON.parse(body) } : { error: body });
      },
      () => response.destroy(),
    );
  });
  server.keepAliveTimeout = 0;
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  return {
    address: `127.0.0.1:${(server.address() as { port: number }).port}`,
    /** Emits `outcome` for an answer or an error, which may be one of the start. */
    news,
    async send(event: object, functionArn: string, deadline: number) {
      if (!poll) await once(news, 'poll');
      const headers = {
        'Content-Type': 'application/json',
        'Lambda-Runtime-Aws-Request-Id': randomUUID(),
        'Lambda-Runtime-Deadline-Ms': deadline,
        'Lambda-Runtime-Invoked-Function-Arn': functionArn,
        'Lambda-Runtime-Trace-Id': `Root=1-00000000-${'0'.repeat(24)};Sampled=0`,
      };
      poll!.writeHead(200, headers).end(JSON.stringify(event));
      poll = undefined;
    },
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
}

export type RuntimeApi = Awaited<ReturnType<typeof serveRuntimeApi>>;
