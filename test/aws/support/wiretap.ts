import { createServer, type IncomingMessage, request as forward } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { itemBytes } from '../../../lib/runtime/aws/ledger-items.ts';
import { sqsRequests, type Usage } from '../../../lib/runtime/aws/meter.ts';

/** Calls of one kind, and the units that they are billed as. */
export interface Line {
  readonly usage: Usage;
  calls: number;
  units: number;
}

const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
const started = (bytes: number, unit: number) => Math.max(1, Math.ceil(bytes / unit));
const only = (byTable: any): any => Object.values(byTable ?? {})[0];

/** What a DynamoDB or SQS call is billed as, from its request and its answer. */
function bill(action: string, input: any, output: any): [Usage, number] | undefined {
  const writes = (item: any) => started(itemBytes(item), 1024);
  switch (action) {
    case 'PutItem':
      return ['dynamodb_write_units', Math.max(writes(input.Item), writes(output.Item))];
    case 'UpdateItem':
      return ['dynamodb_write_units', writes(output.Attributes)];
    case 'TransactWriteItems':
      return ['dynamodb_write_units', 2 * sum(input.TransactItems.map(({ Put }: any) => writes(Put.Item)))];
    case 'BatchWriteItem':
      return ['dynamodb_write_units', only(input.RequestItems).length];
    case 'BatchGetItem': {
      const { Keys, ConsistentRead } = only(input.RequestItems);
      const found = only(output.Responses) ?? [];
      const units = sum(found.map((item: any) => started(itemBytes(item), 4096))) + Keys.length - found.length;
      return ['dynamodb_read_units', ConsistentRead ? units : units / 2];
    }
    case 'Query':
      return ['dynamodb_read_units', started(sum((output.Items ?? []).map(itemBytes)), 4096)];
    case 'SendMessageBatch':
      return [
        'sqs_requests',
        sqsRequests(sum(input.Entries.map(({ MessageBody }: any) => Buffer.byteLength(MessageBody)))),
      ];
    case 'ReceiveMessage':
      // Empty polls depend on the time that passes and not on the pages, so they are left out.
      if (!output.Messages?.length) return undefined;
      return ['sqs_requests', sqsRequests(sum(output.Messages.map(({ Body }: any) => Buffer.byteLength(Body))))];
    case 'ChangeMessageVisibilityBatch':
    case 'DeleteMessageBatch':
    case 'GetQueueAttributes':
      return ['sqs_requests', 1];
    default:
      return undefined;
  }
}

/** A proxy before moto that counts what passes, whatever the functions' own meters say. */
export async function startWiretap(moto: string) {
  const lines = new Map<string, Line>();
  const tap = {
    url: '',
    lines,
    /** Calls that IAM refused. */
    denied: [] as string[],
    /** The entries sent to EventBridge. */
    events: [] as any[],
    /** Each sees every call that moto has applied, before its caller hears of that. */
    listeners: [] as ((call: { action: string; path: string; appId?: string; body: Buffer }) => void)[],
    /** Says which calls are answered with an error that the SDK does not retry, and never reach moto. */
    refuses: (_action: string) => false,
    close() {
      server.closeAllConnections();
      server.close();
    },
  };

  function note(name: string, usage: Usage, units: number) {
    const line = lines.get(name) ?? { usage, calls: 0, units: 0 };
    lines.set(name, { usage, calls: line.calls + 1, units: line.units + units });
  }

  const server = createServer((request, response) => {
    const relay = async () => {
      const { method, url, headers } = request;
      const body = await buffer(request);
      const target = (headers['x-amz-target'] as string | undefined)?.split('.')[1];
      if (target && tap.refuses(target)) return void response.writeHead(400).end('{"__type":"Refused"}');
      const answer = await new Promise<IncomingMessage>((resolve, reject) =>
        forward(moto, { method, path: url, headers: { ...headers, expect: [] }, agent: false }, resolve)
          .on('error', reject)
          .end(body),
      );
      const output = await buffer(answer);
      const action = target ?? `S3 ${url!.includes('list-type=') ? 'LIST' : method}`;
      if (answer.statusCode === 403) tap.denied.push(`${action} ${url}: ${output.toString().slice(0, 400)}`);
      else if (target === 'PutEvents') tap.events.push(...JSON.parse(body.toString()).Entries);
      else if (target === undefined && !url!.includes('/event-source-mappings/'))
        note(action, action === 'S3 GET' ? 's3_gets' : 's3_puts', url!.includes('?delete') ? 0 : 1);
      else if (target && answer.statusCode! < 500) {
        const billed = bill(target, JSON.parse(body.toString()), JSON.parse(output.toString() || '{}'));
        if (billed) note(action, ...billed);
      }
      const appId = / app\/(\S+)/.exec(headers['user-agent'] ?? '')?.[1];
      for (const listener of tap.listeners) listener({ action, path: url!, appId, body });
      const { connection: _, ...kept } = answer.headers;
      response.writeHead(answer.statusCode!, kept).end(output);
    };
    relay().catch(() => response.destroy());
  });
  // Closing an idle connection just as it is used again would look like a fault of AWS's.
  server.keepAliveTimeout = 0;
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  tap.url = `http://127.0.0.1:${(server.address() as { port: number }).port}`;
  return tap;
}

export type Wiretap = Awaited<ReturnType<typeof startWiretap>>;

export function unitsOf(lines: Map<string, Line>, usage: Usage): number {
  return sum([...lines.values()].filter((line) => line.usage === usage).map(({ units }) => units));
}
