import type { Socket } from 'node:net';
// The client alone loads in a quarter of the time that all of undici takes.
import Client from 'undici/lib/dispatcher/client.js';
import { Semaphore } from '../base/concurrency.ts';
import { toError } from '../base/errors.ts';

/** Lambda allows a process 1,024 descriptors, and so do many shells. The rest are for files and the AWS clients. */
const MAX_SOCKETS = 700;
/** Node's default of 16 KB is less than some sites' cookies and security policies take. */
export const MAX_HEADER_BYTES = 128 * 1024;

type Dial = (signal: AbortSignal) => Promise<Socket>;

/** A client with at most one socket, which it opens again when the server has closed it. */
class Connection {
  readonly key: string;
  readonly client: Client;
  #dialling: AbortController | undefined;

  constructor(key: string, origin: string, dial: Dial) {
    this.key = key;
    this.client = new Client(origin, {
      maxHeaderSize: MAX_HEADER_BYTES,
      headersTimeout: 0,
      bodyTimeout: 0,
      connect: (_options, done) => {
        this.#dialling = new AbortController();
        dial(this.#dialling.signal).then(
          (socket) => done(null, socket),
          (error: unknown) => done(toError(error), null),
        );
      },
    });
  }

  close(): void {
    this.#dialling?.abort();
    this.client.destroy(null, () => {});
  }
}

/** Keeps connections for use again, and the number of sockets, busy or idle, within a limit. */
export class Pool {
  readonly #limit: number;
  readonly #turns: Semaphore;
  #busy = 0;
  /** The longest idle first. */
  readonly #idle = new Set<Connection>();
  readonly #idleByKey = new Map<string, Connection[]>();

  constructor(limit = MAX_SOCKETS) {
    this.#limit = limit;
    this.#turns = new Semaphore(limit);
  }

  /** Lends a client. Only users with the same `key` share one. It is closed if `work` fails or destroys it. */
  use<T>(key: string, origin: string, dial: Dial, work: (client: Client) => Promise<T>): Promise<T> {
    return this.#turns.run(async () => {
      const connection = this.#take(key, 'pop') ?? new Connection(key, origin, dial);
      if (++this.#busy + this.#idle.size > this.#limit) {
        const [oldest] = this.#idle;
        this.#take(oldest!.key, 'shift')!.close();
      }
      try {
        const result = await work(connection.client);
        if (!connection.client.destroyed) {
          this.#idle.add(connection);
          if (!this.#idleByKey.get(key)?.push(connection)) this.#idleByKey.set(key, [connection]);
        }
        return result;
      } catch (error) {
        connection.close();
        throw error;
      } finally {
        this.#busy--;
      }
    });
  }

  #take(key: string, end: 'pop' | 'shift'): Connection | undefined {
    const idle = this.#idleByKey.get(key);
    const connection = idle?.[end]();
    if (connection) this.#idle.delete(connection);
    if (idle?.length === 0) this.#idleByKey.delete(key);
    return connection;
  }
}
