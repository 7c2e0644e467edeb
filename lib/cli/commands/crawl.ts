import { UsageError } from '../../base/errors.ts';
import { defineCommand } from '../command.ts';
import { outputOptions, spiderInputOptions, stackOption } from '../options.ts';
import { runCrawl } from '../run-crawl.ts';

export default defineCommand({
  summary: 'Run a spider, or crawl the site at a URL',
  description:
    'A URL goes to the built-in spider "site", which stores a row in "pages" for each HTML page of that site. ' +
    'After Ctrl-C, a kill or a full disk, --crawl ID continues the crawl. With --stack, the crawl runs there and is followed from here.',
  positionals: ['[spider name | spider file | URL]'],
  options: {
    ...spiderInputOptions,
    ...outputOptions,
    crawl: { type: 'string', value: 'ID', help: 'Name the crawl, or continue the one of that name.' },
    sitemap: { type: 'string', value: 'URL', help: 'Crawl the pages that this sitemap lists.' },
    ...stackOption,
  },
  examples: [
    'dragline crawl https://example.com/ -o pages.jsonl',
    'dragline crawl books -a genre=poetry -s DOWNLOAD_DELAY=1 --crawl poetry',
    'dragline crawl --crawl poetry',
    'dragline crawl --sitemap https://example.com/sitemap.xml',
  ],
  async run(values, [given]) {
    const { sitemap, crawl, stack } = values;
    if (sitemap !== undefined && given !== undefined && given !== 'site')
      throw new UsageError(`Give either --sitemap or "${given}", not both: --sitemap runs the built-in spider.`);
    if (sitemap !== undefined && !sitemap.includes('://'))
      throw new UsageError(`--sitemap takes a URL, and "${sitemap}" has no scheme. Start it with https:// or http://.`);
    const target = sitemap ?? given;
    if (target === undefined && crawl === undefined)
      throw new UsageError('Name a spider, a spider file or a URL, as in: dragline crawl https://example.com/');
    const args = sitemap === undefined ? values.arg : [...values.arg, 'sitemap=true'];
    return runCrawl(stack, { target, crawl, args, settings: values.set, outputs: values });
  },
});
