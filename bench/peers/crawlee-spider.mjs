import { createWriteStream } from 'node:fs';
import { createRequire } from 'node:module';

const require = createRequire(`${process.env.DRAGLINE_TOOLS}/crawlee/`);
const { CheerioCrawler, Configuration, log, LogLevel } = require('@crawlee/cheerio');
const [start, work] = process.argv.slice(2);
const origin = `${new URL(start).origin}/`;
const out = createWriteStream('out.jsonl');
log.setLevel(LogLevel.ERROR);

let turndown;
/** Readability runs on linkedom, which is several times as fast as the jsdom that its manual uses. */
function markdownOf(html) {
  const [{ Readability }, { parseHTML }] = [require('@mozilla/readability'), require('linkedom')];
  turndown ??= new (require('turndown'))({ headingStyle: 'atx', codeBlockStyle: 'fenced' });
  return turndown.turndown(new Readability(parseHTML(html).document).parse()?.content ?? '');
}

const crawler = new CheerioCrawler(
  {
    minConcurrency: 32,
    maxConcurrency: 32,
    useSessionPool: false,
    persistCookiesPerSession: false,
    async requestHandler({ $, body, request, response, addRequests }) {
      if (response.statusCode !== 200) return;
      const item = { url: request.loadedUrl, title: $('title').first().text() };
      const values = (selector, name) =>
        $(selector)
          .toArray()
          .map(({ attribs }) => attribs[name]);
      // Crawlee has no XPath, so these are the same fields by CSS.
      if (work === 'fields') {
        item.heading = $('h1, h2').first().text();
        item.summary = $('p').first().text();
        item.anchors = values('h2[id], h3[id]', 'id');
        item.styles = values('link[rel=stylesheet]', 'href');
        item.examples = $('pre').length;
      }
      if (work === 'markdown') item.markdown = markdownOf(body.toString());
      out.write(`${JSON.stringify(item)}\n`);
      // Repeated hrefs are dropped before they are resolved, which is faster than enqueueLinks.
      const hrefs = [...new Set(values('a[href]', 'href').map((href) => href.split('#')[0]))].filter((href) =>
        href.endsWith('.html'),
      );
      await addRequests(
        hrefs.map((href) => URL.parse(href, request.loadedUrl)?.href).filter((url) => url?.startsWith(origin)),
      );
    },
  },
  new Configuration({ persistStorage: false }),
);
await crawler.run([start]);
out.end();
