import { createServer } from 'node:net';
import { expect, test, vi } from 'vitest';
import { connectToAny } from '../../../../lib/download/http/dial/tcp.ts';
import { listen } from '../servers.ts';

const { attempts } = vi.hoisted(() => ({ attempts: [] as any[] }));

// Loopback has no distance, so 127.0.0.1 is made to take 600 ms, and 127.0.0.2 for ever.
vi.mock('node:net', async (original) => {
  const net = await original<typeof import('node:net')>();
  function connect(options: any) {
    const socket = new net.Socket();
    attempts.push(socket);
    const delayMs = options.host === '127.0.0.1' ? 600 : 0;
    if (options.host !== '127.0.0.2') setTimeout(() => socket.destroyed || socket.connect(options), delayMs);
    return socket;
  }
  return { ...net, connect };
});

const never = new AbortController().signal;

test.for([[['127.0.0.1', '127.0.0.2']], [['127.0.0.2', '127.0.0.3', '127.0.0.1']]])(
  'a far address is waited for while the others of %j are tried',
  async ([addresses]) => {
    const { port } = await listen(createServer());
    const socket = await connectToAny(addresses!, port, never);
    expect(socket.remoteAddress).toBe('127.0.0.1');
    expect(attempts.splice(0).filter(({ destroyed }) => !destroyed)).toEqual([socket]);
    socket.destroy();
  },
);

test('it fails when every address has, and leaves no socket when it is given up', async () => {
  await expect(connectToAny(['127.0.0.3', '127.0.0.4'], 1, never)).rejects.toThrow('ECONNREFUSED 127.0.0.3');
  await expect(connectToAny(['127.0.0.2'], 1, AbortSignal.timeout(20))).rejects.toThrow(/timeout/);
  expect(attempts.filter(({ destroyed }) => !destroyed)).toEqual([]);
});
