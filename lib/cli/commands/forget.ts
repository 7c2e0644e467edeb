import { counted } from '../../base/counted.ts';
import { UsageError } from '../../base/errors.ts';
import { suggest } from '../../base/suggest.ts';
import { listCrawls } from '../../protocol/crawls.ts';
import { withBackend } from '../backend.ts';
import { defineCommand } from '../command.ts';
import { stackOption } from '../options.ts';
import { note } from '../terminal.ts';

export default defineCommand({
  summary: 'Clear what incremental crawls remember of some URLs, or of a whole spider',
  description: "The spider's next crawl downloads those pages and stores their items again. Results are not touched.",
  positionals: ['<SPIDER>', '[URL...]'],
  options: stackOption,
  examples: ['dragline forget books', 'dragline forget books https://books.example/poetry/1'],
  async run({ stack }, [spider = '', ...given]) {
    if (spider.includes('://')) throw new UsageError(`Name the spider first, as in: dragline forget site ${spider}`);
    const { forget } = await import('../../memory/memory.ts');
    const { urls, rejections } = (await import('../../protocol/url-list.ts')).checkUrls(given);
    if (rejections[0]) throw new UsageError(rejections[0].reason);
    await withBackend(stack, async ({ ports: { ledger } }) => {
      const spiders = new Set((await listCrawls(ledger)).map((crawl) => crawl.spider));
      if (!spiders.has(spider)) throw new UsageError(`No spider ${spider} has crawled.${suggest(spider, spiders)}`);
      const count = await forget(ledger, spider, urls.length > 0 ? urls : undefined);
      note(`Spider ${spider} forgot ${counted(count, 'page')}.`);
    });
  },
});
