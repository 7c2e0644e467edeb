import { buffer } from 'node:stream/consumers';
import { decodeMessage, encodeMessage, type QueueName } from '../../../model/messages.ts';
import { systemClock } from '../../../ports/clock.ts';
import type { Ledger } from '../../../ports/ledger.ts';
import type { Ports } from '../../../ports/ports.ts';
import type { Store } from '../../../ports/store.ts';
import type { Remote } from './channel.ts';

/**
 * The ports as the crawl's thread offers them to a parse thread. Entries and messages come as JSON, since that is what
 * the ports would make of them, and a structured clone would treat a user's objects otherwise.
 */
export function offerPorts({ ledger, queues, store }: Ports) {
  return {
    ledger: (method: keyof Ledger, json: string): Promise<unknown> =>
      (ledger[method] as (...args: unknown[]) => Promise<unknown>)(...(JSON.parse(json) as unknown[])),
    send: (queue: QueueName, messages: [text: string, delayMs?: number][]) =>
      queues.send(
        queue,
        messages.map(([text, delayMs]) => ({ message: decodeMessage(text), delayMs })),
      ),
    put: (key: string, bytes: Uint8Array, type?: string) => store.put(key, bytes, type),
    get: (...args: Parameters<Store['get']>) => store.get(...args),
    delete: (keys: readonly string[]) => store.delete(keys),
    async list(prefix: string): Promise<string[]> {
      const keys: string[] = [];
      for await (const key of store.list(prefix)) keys.push(key);
      return keys;
    },
  };
}

/** The same ports in the parse thread. A call with nothing to read or write is spared its round trip. */
export function remotePorts(call: Remote<ReturnType<typeof offerPorts>>): Ports {
  const ledger = (method: keyof Ledger, ...args: unknown[]): Promise<never> =>
    call('ledger', method, JSON.stringify(args)) as Promise<never>;
  return {
    clock: systemClock,
    ledger: {
      get: async (keys) => (keys.length > 0 ? ledger('get', keys) : []),
      put: async (writes) => (writes.length > 0 ? ledger('put', writes) : []),
      transact: (writes) => ledger('transact', writes),
      list: (partition, options) => ledger('list', partition, options),
      delete: (keys) => ledger('delete', keys),
      add: (key, amounts) => ledger('add', key, amounts),
    },
    queues: {
      delayStepMs: 1,
      send: async (queue, messages) =>
        messages.length > 0
          ? call(
              'send',
              queue,
              messages.map(({ message, delayMs }) => [encodeMessage(message), delayMs]),
            )
          : undefined,
      backlogged: async () => false,
    },
    store: {
      put: async (key, content, type) =>
        call('put', key, content instanceof Uint8Array ? content : await buffer(content), type),
      get: (key, range) => call('get', key, range),
      delete: (keys) => call('delete', keys),
      async *list(prefix) {
        yield* await call('list', prefix);
      },
    },
  };
}
