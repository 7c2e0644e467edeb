import fc from 'fast-check';
import { expect, test } from 'vitest';
import { CHROMIUM, openInChromium } from '../cli/report/chromium.ts';
import { client } from '../download/http/client.ts';
import { type OddResponse, oddResponses } from '../download/http/odd-responses.ts';
import { rawServer } from '../download/http/servers.ts';

/** Loads each in a frame, so that it is a navigation, and gives the markup that is shown. An error page gives null. */
const showAll = (count: number) => `(async () => {
  const shown = [];
  let next = 0;
  const lane = async () => {
    const frame = document.body.appendChild(document.createElement('iframe'));
    for (let n; (n = next++) < ${count}; ) {
      await new Promise((loaded) => {
        frame.onload = loaded;
        // A page whose body fails may never report that it has loaded.
        setTimeout(loaded, 10_000);
        frame.src = '/' + n;
      });
      shown[n] = frame.contentDocument?.documentElement?.outerHTML ?? null;
    }
  };
  await Promise.all([lane(), lane(), lane(), lane()]);
  return shown;
})()`;

/** Whole pages that no client can tell from ones that were cut short. The manual lists them. */
const EXCEPTIONS: OddResponse[] = [
  ['a length that is too long', 'Content-Length: 999\r\n\r\nPAGE'],
  ['no last chunk', 'Transfer-Encoding: chunked\r\n\r\n2b\r\nPAGE\r\n'],
].map(([trait, rest]) => {
  const page = '<html><head></head><body>page</body></html>';
  return {
    page,
    traits: [trait!],
    raw: `HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n${rest!.replace('PAGE', page)}`,
  };
});

test.skipIf(!CHROMIUM)('whatever Chromium shows as a whole page is read the same, but for the exceptions', async () => {
  const cases = [...fc.sample(oddResponses, { seed: 1, numRuns: 150 }), ...EXCEPTIONS];
  const { origin } = await rawServer((target, socket) =>
    socket.end(cases[Number(target.slice(1))]?.raw ?? 'HTTP/1.0 200 OK\r\n\r\n<html><body>', 'latin1'),
  );
  const browser = await openInChromium(`${origin}/frames`);
  const shown: (string | null)[] = await browser.evaluate(showAll(cases.length));
  const { get } = client({ settings: { retryTimes: 0 } });
  const differing: string[][] = [];
  let whole = 0;
  for (const [n, { page, traits }] of cases.entries()) {
    // Chromium shows an exception only if it has begun to before the connection ends, which is a race.
    if (shown[n] !== page && !EXCEPTIONS.includes(cases[n]!)) continue;
    whole++;
    const read = await get(`${origin}/${n}`).catch(() => undefined);
    if (read?.text !== page) differing.push(traits);
  }
  expect(whole).toBeGreaterThan(100);
  expect(differing).toEqual(EXCEPTIONS.map(({ traits }) => traits));
});
