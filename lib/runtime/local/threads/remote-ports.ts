import { buffer } from 'node:stream/consumers';
import { systemClock } from '../../../ports/clock.ts';
import type { Ports } from '../../../ports/ports.ts';
import type { Store } from '../../../ports/store.ts';
import { listKeys } from '../../../results/files/reading.ts';
import type { Remote } from './channel.ts';

type Methods = Record<string, (...args: unknown[]) => Promise<unknown>>;

/**
 * The ports as the crawl's thread offers them to a parse thread. Entries and messages come as JSON, since that is what
 * the ports would make of them, and a structured clone would treat a user's objects otherwise.
 */
export function offerPorts(ports: Ports) {
  return {
    json: (port: 'ledger' | 'queues', method: string, args: string) =>
      (ports[port] as unknown as Methods)[method]!(...(JSON.parse(args) as unknown[])),
    put: (key: string, bytes: Uint8Array) => ports.store.put(key, bytes),
    get: (...args: Parameters<Store['get']>) => ports.store.get(...args),
    delete: (keys: readonly string[]) => ports.store.delete(keys),
    list: (prefix: string) => listKeys(ports.store, prefix),
  };
}

/** The same ports in the parse thread. A call with nothing to read or write is spared its round trip. */
export function remotePorts(call: Remote<ReturnType<typeof offerPorts>>): Ports {
  const remote = <P extends 'ledger' | 'queues'>(port: P, methods: (keyof Ports[P] & string)[]): Ports[P] => {
    const forward =
      (method: string) =>
      async (...args: unknown[]) =>
        args.find(Array.isArray)?.length === 0 ? [] : call('json', port, method, JSON.stringify(args));
    return Object.fromEntries(methods.map((method) => [method, forward(method)])) as unknown as Ports[P];
  };
  return {
    clock: systemClock,
    ledger: remote('ledger', ['get', 'put', 'transact', 'list', 'delete', 'add']),
    queues: { ...remote('queues', ['send', 'backlogged']), delayStepMs: 1 },
    store: {
      put: async (key, content) => call('put', key, content instanceof Uint8Array ? content : await buffer(content)),
      get: (key, range) => call('get', key, range),
      delete: (keys) => call('delete', keys),
      async *list(prefix) {
        yield* await call('list', prefix);
      },
    },
  };
}
