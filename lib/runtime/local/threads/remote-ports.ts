import { buffer } from 'node:stream/consumers';
import { decodeMessage, encodeMessage, type QueueName } from '../../../model/messages.ts';
import { systemClock } from '../../../ports/clock.ts';
import type { Ledger } from '../../../ports/ledger.ts';
import type { Ports } from '../../../ports/ports.ts';
import type { Store } from '../../../ports/store.ts';
import { listKeys } from '../../../results/files/reading.ts';
import type { Remote } from './channel.ts';

/**
 * The ports as the crawl's thread offers them to a parse thread. Entries and messages come as JSON, since that is what
 * the ports would make of them, and a structured clone would treat a user's objects otherwise.
 */
export function offerPorts(ports: Ports) {
  return {
    ledger: (method: keyof Ledger, args: string) =>
      (ports.ledger[method] as (...args: unknown[]) => Promise<unknown>)(...(JSON.parse(args) as unknown[])),
    send: (queue: QueueName, messages: { text: string; delayMs?: number }[]) =>
      ports.queues.send(
        queue,
        messages.map(({ text, delayMs }) => ({ message: decodeMessage(text), delayMs })),
      ),
    put: (key: string, bytes: Uint8Array) => ports.store.put(key, bytes),
    get: (...args: Parameters<Store['get']>) => ports.store.get(...args),
    delete: (keys: readonly string[]) => ports.store.delete(keys),
    list: (prefix: string) => listKeys(ports.store, prefix),
  };
}

/** The same ports in the parse thread. A call with nothing to read or write is spared its round trip. */
export function remotePorts(call: Remote<ReturnType<typeof offerPorts>>): Ports {
  const forward =
    (method: keyof Ledger) =>
    async (...args: unknown[]) =>
      args.find(Array.isArray)?.length === 0 ? [] : call('ledger', method, JSON.stringify(args));
  const methods = ['get', 'put', 'transact', 'list', 'delete', 'add'] as const;
  return {
    clock: systemClock,
    ledger: Object.fromEntries(methods.map((method) => [method, forward(method)])) as unknown as Ledger,
    queues: {
      delayStepMs: 1,
      async send(queue, messages) {
        // Plain JSON would spoil the body of a page on its way to the solo queue.
        const texts = messages.map(({ message, delayMs }) => ({ text: encodeMessage(message), delayMs }));
        if (texts.length > 0) await call('send', queue, texts);
      },
      backlogged: async () => false,
    },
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
