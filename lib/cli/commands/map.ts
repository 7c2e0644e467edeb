import { UsageError } from '../../base/errors.ts';
import { defineCommand } from '../input/command.ts';
import { spiderInputOptions } from '../input/options.ts';
import { siteInput, siteOptions } from '../input/site-options.ts';
import { note, write } from '../output/terminal.ts';

const CHUNK_LENGTH = 64 * 1024;

/** Writes many short texts as few long ones, but holds none back while the next is being downloaded. */
async function writeAll(texts: AsyncIterable<string>): Promise<void> {
  let [chunk, written] = ['', Promise.resolve()];
  const flush = (): Promise<void> => {
    const text = chunk;
    chunk = '';
    return (written = written.then(() => write(text)));
  };
  for await (const text of texts) {
    if (!chunk) {
      await written;
      setImmediate(() => void flush().catch(() => {}));
    }
    if ((chunk += text).length >= CHUNK_LENGTH) await flush();
  }
  await flush();
}

export default defineCommand({
  summary: "Print a site's URLs, without fetching every page",
  description:
    "They come from its sitemaps, its llms.txt and the start page's links. With no sitemap it follows links.",
  positionals: ['<URL>'],
  options: {
    limit: { type: 'string', value: 'N', help: 'Print at most this many. Without it, following links ends at 1,000.' },
    under: { ...siteOptions.under, help: "Only the URLs that are under the URL's path." },
    include: { ...siteOptions.include, help: 'Only those that match this regular expression. May be repeated.' },
    exclude: { ...siteOptions.exclude, help: 'None that matches it. May be repeated.' },
    json: { type: 'boolean', help: 'Print a JSON array, with the source and lastmod of each.' },
    set: spiderInputOptions.set,
    render: spiderInputOptions.render,
  },
  examples: ['dragline map https://example.com/', 'dragline map https://example.com/docs/ --under --limit 100 --json'],
  async run({ limit, under, include, exclude, json, set }, [url = '']) {
    if (limit !== undefined && !/^[1-9]\d*$/.test(limit))
      throw new UsageError(`--limit takes a whole number above 0, not "${limit}".`);
    const scope = { under, include, exclude };
    await siteInput({ ...scope, content: false, keep: [], drop: [], list: false, products: false }, undefined);
    const [{ withVisit }, { mapSite }] = await Promise.all([
      import('../pages/visit.ts'),
      import('../pages/site-map.ts'),
    ]);
    let [count, hasFailed] = [0, false];
    const warn = (message: string, isFailure: boolean): void => {
      hasFailed ||= isFailure;
      note(message, 'yellow');
    };
    async function* lines(found: ReturnType<typeof mapSite>): AsyncGenerator<string> {
      for await (const one of found) {
        yield json ? `${count === 0 ? '[' : ','}\n  ${JSON.stringify(one)}` : `${one.url}\n`;
        count++;
      }
      if (json) yield count === 0 ? '[]\n' : '\n]\n';
    }
    const options = { ...scope, limit: limit === undefined ? undefined : Number(limit), warn };
    await withVisit({ set }, ({ ctx }) => writeAll(lines(mapSite(ctx, url, options))));
    if (count === 0) note('It found no URL.', 'red');
    return count === 0 || hasFailed ? 1 : 0;
  },
});
