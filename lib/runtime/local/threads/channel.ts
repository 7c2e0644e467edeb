import type { MessagePort, Worker } from 'node:worker_threads';

type Functions = Record<string, (...args: never[]) => unknown>;
type Packet =
  | { readonly id: number; readonly name: string; readonly args: never[] }
  | { readonly id: number; readonly result: unknown };

export type Remote<F extends Functions> = <Name extends keyof F & string>(
  name: Name,
  ...args: Parameters<F[Name]>
) => Promise<Awaited<ReturnType<F[Name]>>>;

/**
 * Lets the other thread call `own`, and gives the function that calls that thread's. An error is not sent back, as
 * the copy would lose its class and code: it goes to `onError`, and the caller waits until it is ended.
 */
export function connect<F extends Functions>(
  endpoint: MessagePort | Worker,
  own: Functions,
  onError: (error: unknown) => void,
): Remote<F> {
  const waiting = new Map<number, (result: never) => void>();
  let calls = 0;
  const receive = async (packet: Packet): Promise<void> => {
    const { id } = packet;
    if ('name' in packet) {
      try {
        endpoint.postMessage({ id, result: await own[packet.name]!(...packet.args) });
      } catch (error) {
        onError(error);
      }
    } else if ('result' in packet) {
      waiting.get(id)!(packet.result as never);
      waiting.delete(id);
    }
  };
  endpoint.on('message', (packet: Packet) => void receive(packet));
  return (name, ...args) =>
    new Promise((resolve) => {
      waiting.set(++calls, resolve);
      endpoint.postMessage({ id: calls, name, args });
    });
}
