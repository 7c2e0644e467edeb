import { createWriteStream } from 'node:fs';
import { createRequire } from 'node:module';

const require = createRequire(`${process.env.DRAGLINE_TOOLS}/crawlee/`);
const { PlaywrightCrawler, Configuration, log, LogLevel } = require('@crawlee/playwright');
const out = createWriteStream('out.jsonl');
log.setLevel(LogLevel.ERROR);

const crawler = new PlaywrightCrawler(
  {
    minConcurrency: 4,
    maxConcurrency: 4,
    useSessionPool: false,
    persistCookiesPerSession: false,
    browserPoolOptions: { useFingerprints: false },
    launchContext: { launchOptions: { executablePath: '/usr/bin/chromium' } },
    async requestHandler({ page, request, enqueueLinks }) {
      await page.waitForSelector('main');
      out.write(`${JSON.stringify({ url: request.loadedUrl, title: await page.title() })}\n`);
      await enqueueLinks();
    },
  },
  new Configuration({ persistStorage: false }),
);
await crawler.run([process.argv[2]]);
out.end();
