import { counted } from '../../base/counted.ts';
import { UsageError } from '../../base/errors.ts';
import { suggest } from '../../base/suggest.ts';
import { listCrawls } from '../../state/crawls.ts';
import { forgetUsual } from '../../results/edition/scope.ts';
import { withBackend } from '../backend/backend.ts';
import { defineCommand } from '../input/command.ts';
import { stackOption } from '../input/options.ts';
import { note } from '../output/terminal.ts';

export default defineCommand({
  summary: 'Clear what incremental crawls remember of some URLs, or of a whole spider',
  description: "The spider's next crawl downloads those pages and stores their items again. Results are not touched.",
  positionals: ['<SPIDER>', '[URL...]'],
  options: {
    usual: { type: 'boolean', help: 'Instead of pages, forget the item counts that the check minUsualItems goes by.' },
    ...stackOption,
  },
  examples: ['dragline forget books', 'dragline forget books https://books.example/poetry/1'],
  async run({ stack, usual }, [spider = '', ...given]) {
    if (spider.includes('://')) throw new UsageError(`Name the spider first, as in: dragline forget site ${spider}`);
    const { forget } = await import('../../state/incremental.ts');
    const { urls, rejections } = (await import('../../stages/seed/url-list.ts')).checkUrls(given);
    if (usual && given.length > 0) throw new UsageError('Give either --usual or URLs, not both.');
    if (rejections[0]) throw new UsageError(rejections[0].reason);
    await withBackend(stack, async ({ ports }) => {
      const { ledger } = ports;
      const spiders = new Set((await listCrawls(ledger)).map((crawl) => crawl.spider));
      if (!spiders.has(spider)) throw new UsageError(`No spider ${spider} has crawled.${suggest(spider, spiders)}`);
      if (usual) return forgetUsual(ports, spider).then(() => note(`Spider ${spider} forgot its usual item counts.`));
      const count = await forget(ledger, spider, urls.length > 0 ? urls : undefined);
      note(`Spider ${spider} forgot ${counted(count, 'page')}.`);
    });
  },
});
