import { connect, type Socket } from 'node:net';
import { isShortage } from './descriptors.ts';

/** How long an attempt has to itself before the next address is tried beside it (RFC 8305). */
const HEAD_START_MS = 250;
/** Each attempt holds a descriptor, and a name may have hundreds of addresses. */
const MAX_ADDRESSES = 8;

/** The two families in turn, so that one that is broken costs a single head start. */
function interleaved(addresses: readonly string[]): string[] {
  const isFirstKind = (address: string): boolean => address.includes(':') === addresses[0]!.includes(':');
  const kinds = [addresses.filter(isFirstKind), addresses.filter((address) => !isFirstKind(address))];
  return addresses.flatMap((_, at) => kinds.flatMap((kind) => kind[at] ?? [])).slice(0, MAX_ADDRESSES);
}

/** A socket to whichever address answers first. Node's own way gives up each attempt as it starts the next. */
export function connectToAny(addresses: readonly string[], port: number, signal: AbortSignal): Promise<Socket> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const untried = interleaved(addresses);
    const attempts = new Set<Socket>();
    let failure: Error | undefined;
    let timer: NodeJS.Timeout | undefined;

    function stop(): void {
      clearTimeout(timer);
      signal.removeEventListener('abort', abort);
      for (const socket of attempts) socket.destroy();
      attempts.clear();
    }

    function abort(): void {
      stop();
      reject(signal.reason);
    }

    function tryNext(): void {
      clearTimeout(timer);
      const host = untried.shift();
      if (host === undefined) {
        if (attempts.size > 0) return;
        stop();
        return reject(failure);
      }
      const socket = connect({ host, port, noDelay: true });
      attempts.add(socket);
      // The listener stays, as an error between two later steps would otherwise end the process.
      socket.on('error', (error) => {
        if (!attempts.delete(socket)) return;
        if (!failure || isShortage(error)) failure = error;
        tryNext();
      });
      socket.once('connect', () => {
        attempts.delete(socket);
        stop();
        resolve(socket);
      });
      if (untried.length > 0) timer = setTimeout(tryNext, HEAD_START_MS);
    }

    signal.addEventListener('abort', abort);
    tryNext();
  });
}
