import { defineCommand } from '../command.ts';
import { spiderInputOptions } from '../options.ts';
import { superviseCrawl } from '../supervisor.ts';

export default defineCommand({
  summary: 'Run a spider, or crawl the site at a URL',
  positionals: ['<spider name | spider file | URL>'],
  options: {
    ...spiderInputOptions,
    crawl: { type: 'string', value: 'ID', help: 'Name the crawl, or continue the one of that name.' },
  },
  examples: ['dragline crawl https://example.com/'],
  async run(values, [target = '']) {
    const interruption = new AbortController();
    process.once('SIGINT', () => interruption.abort());
    const order = { target, crawl: values.crawl, args: values.arg, settings: values.set };
    const { id, finish } = await superviseCrawl(order, interruption.signal, (report) => {
      if (report.type === 'log') console.error(report.line);
    });
    console.error(
      finish
        ? `Crawl ${id} ${finish.reason}: ${JSON.stringify(finish.stats)} ${finish.problems.join(' ')}`
        : `Continue with --crawl ${id}`,
    );
    return finish ? Math.min(1, finish.problems.length) : 130;
  },
});
