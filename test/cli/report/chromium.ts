import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import type { Readable, Writable } from 'node:stream';
import { onTestFinished } from 'vitest';
import { tempFolder } from '../../support/folder.ts';

export const CHROMIUM = (process.env.PATH ?? '')
  .split(delimiter)
  .flatMap((folder) => ['chromium', 'chromium-browser', 'google-chrome'].map((name) => join(folder, name)))
  .find(existsSync);

/** Opens a page in a Chromium that can reach only loopback, and drives it over the DevTools pipe until the test ends. */
export async function openInChromium(url: string) {
  if (!CHROMIUM) throw new Error('There is no chromium on PATH.');
  const flags = [
    '--headless',
    '--no-sandbox',
    '--disable-gpu',
    '--remote-debugging-pipe',
    '--disable-background-networking',
  ];
  const quiet = [
    '--disable-component-update',
    '--no-first-run',
    '--no-proxy-server',
    '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
  ];
  const child = spawn(CHROMIUM, [...flags, ...quiet, `--user-data-dir=${tempFolder()}`], {
    stdio: ['ignore', 'ignore', 'ignore', 'pipe', 'pipe'],
  });
  const closed = once(child, 'close');
  const events: { method: string; params: any }[] = [];
  const waiting = new Map<number | string, (message: any) => void>();
  let unread = '';
  (child.stdio[4] as Readable).setEncoding('utf8').on('data', (text) => {
    const messages = (unread + text).split('\0');
    unread = messages.pop()!;
    for (const message of messages.map((each) => JSON.parse(each))) {
      if (message.method) events.push(message);
      waiting.get(message.id ?? message.method)?.(message);
    }
  });
  const next = (key: number | string) => new Promise<any>((resolve) => waiting.set(key, resolve));
  let lastId = 0;
  async function call(method: string, params = {}, sessionId?: string) {
    const id = ++lastId;
    (child.stdio[3] as Writable).write(`${JSON.stringify({ id, method, params, sessionId })}\0`);
    const { result, error } = await Promise.race([next(id), closed.then(() => ({ error: 'Chromium has exited' }))]);
    if (error) throw new Error(`${method}: ${JSON.stringify(error)}`);
    return result;
  }
  // Chromium shuts down when its pipe closes.
  onTestFinished(async () => {
    (child.stdio[3] as Writable).end();
    await closed;
  });

  const { targetId } = await call('Target.createTarget', { url: 'about:blank' });
  const { sessionId } = await call('Target.attachToTarget', { targetId, flatten: true });
  const send = (method: string, params = {}) => call(method, params, sessionId);
  for (const domain of ['Page', 'Network', 'Log']) await send(`${domain}.enable`);
  await Promise.all([next('Page.loadEventFired'), send('Page.navigate', { url })]);
  return {
    events,
    resize: (width: number) =>
      send('Emulation.setDeviceMetricsOverride', { width, height: 800, deviceScaleFactor: 1, mobile: false }),
    evaluate: async (expression: string) =>
      (await send('Runtime.evaluate', { expression, returnByValue: true, awaitPromise: true })).result.value,
  };
}
