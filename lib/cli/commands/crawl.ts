import { parseArgs } from 'node:util';
import { UsageError } from '../../base/errors.ts';
import { superviseCrawl } from '../supervisor.ts';

export async function run(args: string[]): Promise<number> {
  const { values, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: {
      arg: { type: 'string', short: 'a', multiple: true, default: [] },
      set: { type: 'string', short: 's', multiple: true, default: [] },
      crawl: { type: 'string' },
    },
  });
  const [target] = positionals;
  if (target === undefined) throw new UsageError('Name a spider, a spider file or a URL to crawl.');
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
}
